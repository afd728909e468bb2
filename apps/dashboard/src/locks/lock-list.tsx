import { Group } from '@mantine/core';
import type { LockQuery } from '@millrace/client';
import type { ReactNode } from 'react';
import { RiskyAction } from '../parts/action.js';
import { ExecutionLink } from '../parts/links.js';
import { Brief, Mono, PagedList } from '../parts/list.js';
import { Empty } from '../parts/notes.js';
import { State } from '../parts/state.js';
import { Time } from '../parts/time.js';
import { client } from '../server/client.js';

export function LockList({ query }: { query: LockQuery }): ReactNode {
  return (
    <PagedList
      name={['locks', query]}
      read={(page) => client.locks.list({ ...query, ...page })}
      keyOf={({ lockId }) => lockId}
      empty={
        <Empty title="No lock is held or awaited.">
          A task takes one through the property deployer.&lt;app&gt;.data-source.
        </Empty>
      }
      columns={{
        'Data source': ({ dataSource }) => dataSource,
        Interval: ({ interval }) =>
          interval ? <Mono>{interval.replace('/', '\n')}</Mono> : 'All of it',
        Type: ({ type }) => type,
        State: ({ state, holderLost }) => (
          <Group gap={6}>
            <State state={state} />
            {holderLost && <State state="lost" />}
          </Group>
        ),
        Execution: ({ taskName, executionId }) => (
          <>
            {taskName} <ExecutionLink id={executionId} />
          </>
        ),
        Priority: ({ priority }) => priority,
        Since: ({ grantTime, requestTime }) => <Time at={grantTime ?? requestTime} relative />,
        Reason: ({ reason }) => <Brief text={reason} />,
      }}
      actions={({ holderLost, executionId }) =>
        holderLost && (
          <RiskyAction
            small
            label="Release"
            role="DEPLOY"
            title={`Release the locks of #${executionId}?`}
            consequence="It is lost, so it may still be running. Make sure that it has ended, or two tasks could write the same data."
            run={() => client.locks.release(executionId)}
          />
        )
      }
    />
  );
}
