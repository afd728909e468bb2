import type { AttemptResource, ExecutionQuery } from '@millrace/client';
import type { ReactNode } from 'react';
import { ExecutionLink, NameLink } from '../parts/links.js';
import { Brief, PagedList } from '../parts/list.js';
import { State } from '../parts/state.js';
import { Duration, Time } from '../parts/time.js';
import { client } from '../server/client.js';

/** What Millrace saw, then what the task said of itself. */
export function whyOf({
  reason,
  exitMessage,
  errorMessage,
}: AttemptResource & { errorMessage?: string | null }): string {
  return [...new Set([reason, exitMessage, errorMessage])].filter(Boolean).join('\n');
}

export function ExecutionList({
  query,
  empty,
}: {
  query: ExecutionQuery;
  empty: ReactNode;
}): ReactNode {
  return (
    <PagedList
      name={['executions', query]}
      read={(page) => client.executions.listThin({ ...query, ...page })}
      keyOf={({ executionId }) => executionId}
      empty={empty}
      columns={{
        Execution: ({ executionId }) => <ExecutionLink id={executionId} />,
        Task: ({ taskName }) => <NameLink under="tasks" name={taskName} />,
        State: ({ state, supervised }) => (
          <>
            <State state={state} /> {!supervised && <State state="unsupervised" />}
          </>
        ),
        Started: ({ startTime }) => <Time at={startTime} />,
        Duration: (execution) => <Duration of={execution} />,
        Reason: (execution) => <Brief text={whyOf(execution)} />,
      }}
    />
  );
}
