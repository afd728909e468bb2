import { Group, Text } from '@mantine/core';
import type { FailedTask } from '@millrace/client';
import type { ReactNode } from 'react';
import { RunAgain } from '../executions/actions.js';
import { whyOf } from '../executions/execution-list.js';
import { ExecutionLink, pathTo, To } from '../parts/links.js';
import { Brief, List } from '../parts/list.js';
import { Empty } from '../parts/notes.js';
import { State } from '../parts/state.js';
import { Time } from '../parts/time.js';

/** Those that nobody has run again come first. */
export function Failures({ tasks, period }: { tasks: FailedTask[]; period: string }): ReactNode {
  return (
    <List
      rows={tasks.toSorted((a, b) => Number(!!a.laterRun) - Number(!!b.laterRun))}
      keyOf={({ lastFailure }) => lastFailure.executionId}
      empty={<Empty title={`Nothing failed in the last ${period}.`} />}
      columns={{
        Task: ({ lastFailure: { executionId, taskName }, failures }) => (
          <>
            <To path={pathTo('executions', executionId)}>{taskName || `#${executionId}`}</To>
            {failures > 1 && (
              <Text span size="xs" c="dimmed" className="nowrap">
                {' '}
                {failures.toLocaleString()} times
              </Text>
            )}
          </>
        ),
        State: ({ lastFailure }) => <State state={lastFailure.state} />,
        Why: ({ lastFailure, lastOutput }) => (
          <>
            <Brief text={whyOf(lastFailure)} />
            {!whyOf(lastFailure).includes(lastOutput ?? '') && (
              <Text component="div" c="dimmed">
                <Brief mono text={lastOutput} />
              </Text>
            )}
          </>
        ),
        When: ({ lastFailure }) => <Time at={lastFailure.endTime} relative />,
        'Since then': ({ laterRun }) =>
          laterRun && (
            <Group gap={6} wrap="nowrap">
              <State state={laterRun.state} />
              <ExecutionLink id={laterRun.executionId} />
            </Group>
          ),
      }}
      actions={({ lastFailure, laterRun }) => !laterRun && <RunAgain small of={lastFailure} />}
    />
  );
}
