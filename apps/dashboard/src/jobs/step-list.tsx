import type { StepDetail } from '@millrace/client';
import type { ReactNode } from 'react';
import { pathTo, To } from '../parts/links.js';
import { List, LongList } from '../parts/list.js';
import { Empty } from '../parts/notes.js';
import { State } from '../parts/state.js';
import { Duration } from '../parts/time.js';

/** A job writes its counters straight to the database, so no update announces them. */
export const COUNTERS_EVERY_MS = 2000;

export const COUNTERS: Record<string, (step: StepDetail) => string> = {
  Read: ({ readCount }) => readCount.toLocaleString(),
  Written: ({ writeCount }) => writeCount.toLocaleString(),
  Filtered: ({ filterCount }) => filterCount.toLocaleString(),
  Skipped: ({ skipCount }) => skipCount.toLocaleString(),
  Commits: ({ commitCount }) => commitCount.toLocaleString(),
  Rollbacks: ({ rollbackCount }) => rollbackCount.toLocaleString(),
};

export function StepList({ steps, isLong }: { steps: StepDetail[]; isLong?: boolean }): ReactNode {
  const Rows = isLong ? LongList : List;
  return (
    <Rows
      rows={steps}
      keyOf={({ id }) => id}
      empty={<Empty title="No step has started." />}
      columns={{
        Step: ({ id, jobExecutionId, stepName }) => (
          <To path={pathTo('jobs', jobExecutionId, 'steps', id)}>{stepName}</To>
        ),
        Status: ({ status }) => <State state={status} />,
        Duration: (step) => <Duration of={step} />,
        ...COUNTERS,
      }}
    />
  );
}
