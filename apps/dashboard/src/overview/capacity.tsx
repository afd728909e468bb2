import { Group, Progress, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Loaded } from '../parts/notes.js';
import { Section } from '../parts/page.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';

export function Capacity(): ReactNode {
  const load = useData(['load'], () => client.tasks.load());
  return (
    <Section title="Capacity" padded>
      <Stack gap="sm">
        <Loaded from={load}>
          {(platforms) =>
            platforms.map(
              ({
                name,
                runningExecutionCount: used,
                maximumTaskExecutions: slots,
                queuedExecutionCount: queued,
              }) => (
                <div key={name}>
                  <Group justify="space-between" mb={6}>
                    {name}
                    <Text size="sm" c="dimmed">
                      {used} of {slots} slots{queued > 0 && `, ${queued.toLocaleString()} waiting`}
                    </Text>
                  </Group>
                  <Progress
                    aria-label={`Slots in use on ${name}`}
                    value={Math.min((100 * used) / slots, 100)}
                    color={used < slots ? undefined : 'orange'}
                  />
                </div>
              ),
            )
          }
        </Loaded>
      </Stack>
    </Section>
  );
}
