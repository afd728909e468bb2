import { Stack } from '@mantine/core';
import type { ExecutionResource, PropertySource } from '@millrace/client';
import type { ReactNode } from 'react';
import { Brief, List, Mono } from '../parts/list.js';
import { Empty } from '../parts/notes.js';
import { Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { Duration, Time } from '../parts/time.js';
import { whyOf } from './execution-list.js';

const ORIGINS: Record<PropertySource, string> = {
  platform: 'The platform’s settings',
  definition: 'The definition',
  common: 'The server’s common properties',
  saved: 'Saved with the task',
  'carried-over': 'An earlier launch',
  launch: 'This launch',
};

export function Properties({ of: execution }: { of: ExecutionResource }): ReactNode {
  const { appProperties, deploymentProperties, propertySources } = execution;
  const rowsOf = (
    scope: 'app' | 'deployer',
    values: Record<string, string> | null,
  ): { scope: string; key: string; value: string; source?: PropertySource }[] =>
    Object.entries(values ?? {}).map(([key, value]) => ({
      scope,
      key,
      value,
      source: propertySources[scope][key],
    }));
  return (
    <Stack>
      <Section title="Effective properties">
        <List
          rows={[...rowsOf('app', appProperties), ...rowsOf('deployer', deploymentProperties)]}
          keyOf={({ scope, key }) => `${scope}.${key}`}
          empty={<Empty title="It ran with no properties." />}
          columns={{
            For: ({ scope }) => scope,
            Key: ({ key }) => <Mono>{key}</Mono>,
            Value: ({ value }) => <Mono>{value}</Mono>,
            Origin: ({ source }) => source && ORIGINS[source],
          }}
        />
      </Section>
      {execution.arguments.length > 0 && (
        <Section title="Arguments" padded>
          <Mono>{execution.arguments.join('\n')}</Mono>
        </Section>
      )}
    </Stack>
  );
}

export function Attempts({ of: { attempts } }: { of: ExecutionResource }): ReactNode {
  return (
    <Section>
      <List
        rows={attempts}
        keyOf={({ attempt }) => attempt}
        columns={{
          Attempt: ({ attempt }) => attempt,
          State: ({ state }) => <State state={state} />,
          Started: ({ startTime }) => <Time at={startTime} />,
          Duration: (attempt) => <Duration of={attempt} />,
          'Exit code': ({ exitCode }) => exitCode,
          Reason: (attempt) => <Brief text={whyOf(attempt)} />,
        }}
      />
    </Section>
  );
}
