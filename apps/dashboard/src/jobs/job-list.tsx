import type { JobQuery } from '@millrace/client';
import type { ReactNode } from 'react';
import { ExecutionLink, pathTo, To } from '../parts/links.js';
import { Brief, PagedList } from '../parts/list.js';
import { Empty } from '../parts/notes.js';
import { State } from '../parts/state.js';
import { formatDuration, Time } from '../parts/time.js';
import { client } from '../server/client.js';

export function InstanceLink({ id }: { id: number }): ReactNode {
  return <To path={`/jobs?instance=${id}`}>{id}</To>;
}

export function JobList({ query }: { query: JobQuery }): ReactNode {
  return (
    <PagedList
      name={['jobs', query]}
      read={(page) => client.jobs.list({ ...query, ...page })}
      keyOf={({ executionId }) => executionId}
      empty={
        <Empty title="No job execution matches.">
          Batch jobs and composed tasks appear here when they run.
        </Empty>
      }
      columns={{
        Job: ({ executionId, name }) => (
          <To path={pathTo('jobs', executionId)}>
            {name} #{executionId}
          </To>
        ),
        Status: ({ status }) => <State state={status} />,
        Started: ({ startDateTime }) => <Time at={startDateTime} />,
        Duration: ({ startDateTime, durationMs }) =>
          startDateTime && <span className="nowrap">{formatDuration(durationMs)}</span>,
        Steps: ({ stepExecutionCount }) => stepExecutionCount,
        Instance: ({ instanceId }) => <InstanceLink id={instanceId} />,
        Execution: ({ taskExecutionId }) => <ExecutionLink id={taskExecutionId} />,
        Parameters: ({ jobParametersString }) => <Brief mono text={jobParametersString} />,
      }}
    />
  );
}
