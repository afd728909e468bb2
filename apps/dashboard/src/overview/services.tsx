import { Group, Stack, Text } from '@mantine/core';
import type { OverviewResource } from '@millrace/client';
import { SERVICE_NAMES } from '@millrace/contracts';
import type { ReactNode } from 'react';
import { Section } from '../parts/page.js';
import { State } from '../parts/state.js';

export function Services({
  of: { services, brokerConnected },
}: {
  of: OverviewResource;
}): ReactNode {
  return (
    <Section title="Services" padded>
      <Stack gap={8}>
        {SERVICE_NAMES.map((name) => {
          const alive = services.filter(({ service, alive }) => service === name && alive);
          const where = alive.map(
            ({ host, pid, version }) => `${host}, process ${pid}, version ${version}`,
          );
          return <Health key={name} name={name} isUp={alive.length > 0} replicas={where} />;
        })}
        <Health name="broker" isUp={brokerConnected} />
      </Stack>
    </Section>
  );
}

function Health({
  name,
  isUp,
  replicas = [],
}: {
  name: string;
  isUp: boolean;
  replicas?: string[];
}): ReactNode {
  return (
    <Group gap="xs" wrap="nowrap" title={replicas.join('\n')}>
      <Text size="sm" mr="auto">
        {name}
      </Text>
      {replicas.length > 1 && (
        <Text size="xs" c="dimmed">
          {replicas.length} replicas
        </Text>
      )}
      <State state={isUp ? 'up' : 'down'} />
    </Group>
  );
}
