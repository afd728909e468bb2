import { type ExecutionResource, isFinal } from '@millrace/client';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { JobList } from '../jobs/job-list.js';
import { LockList } from '../locks/lock-list.js';
import { ExecutionLog } from '../log/execution-log.js';
import { ExecutionLink, NameLink, pathTo, To } from '../parts/links.js';
import { Pairs } from '../parts/list.js';
import { Empty, Loaded, Note } from '../parts/notes.js';
import { onDemand } from '../parts/on-demand.js';
import { Facts, Page, Section } from '../parts/page.js';
import { State, toneOf } from '../parts/state.js';
import { Duration, Time } from '../parts/time.js';
import { UrlTabs } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { ExecutionActions } from './actions.js';
import { Attempts, Properties } from './details.js';
import { whyOf } from './execution-list.js';

const Run = onDemand(() => import('../composed/run.js'));

export default function ExecutionPage(): ReactNode {
  const id = Number(useParams().id);
  const execution = useData(['execution', id], () => client.executions.get(id));
  const { data } = execution;
  return (
    <Page
      title={`${data?.taskName ?? 'Execution'} #${id}`}
      badge={
        data && (
          <State state={data.stopRequested && !isFinal(data.state) ? 'stopping' : data.state} />
        )
      }
      actions={data && <ExecutionActions of={data} />}
    >
      <Loaded from={execution}>{(found) => <Execution of={found} />}</Loaded>
    </Page>
  );
}

function Execution({ of: execution }: { of: ExecutionResource }): ReactNode {
  const { executionId, composed, state, taskName, appName, parentExecutionId, outputs } = execution;
  const why = whyOf(execution);
  return (
    <>
      {why && (
        <Note tone={toneOf(state)} title={state === 'queued' ? 'Why it waits' : undefined}>
          {why}
        </Note>
      )}
      {!execution.supervised && (
        <Note tone="quiet" title="Unsupervised">
          Millrace did not start this program, so its state is what it says of itself.
        </Note>
      )}
      <Facts
        of={{
          Task: taskName && <NameLink under="tasks" name={taskName} />,
          Requested: <Time at={execution.createTime} />,
          Started: execution.startTime && <Time at={execution.startTime} />,
          Ended: execution.endTime && <Time at={execution.endTime} />,
          Duration: execution.startTime && <Duration of={execution} />,
          'Exit code': execution.exitCode,
          Signal: execution.signal,
          Attempt: execution.attempt > 1 && execution.attempt,
          App: appName && (
            <>
              <To path={pathTo('apps', 'task', appName)}>{appName}</To> {execution.appVersion}
            </>
          ),
          Platform: execution.platformName,
          'Part of': parentExecutionId && <ExecutionLink id={parentExecutionId} />,
          'Task id': execution.taskId,
          'Correlation id': execution.correlationId,
        }}
      />
      <UrlTabs
        tabs={{
          Steps: composed && <Run of={execution} />,
          Log: !composed && (
            <Section>
              <ExecutionLog of={execution} />
            </Section>
          ),
          Properties: <Properties of={execution} />,
          Outputs: (
            <Section>
              <Pairs
                of={outputs}
                empty={
                  <Empty title="No outputs.">
                    A task leaves them as key=value lines in $MILLRACE_OUTPUTS_FILE.
                  </Empty>
                }
              />
            </Section>
          ),
          Attempts: !composed && <Attempts of={execution} />,
          Jobs: execution.jobExecutionIds.length > 0 && (
            <Section>
              <JobList query={{ taskExecutionId: executionId }} />
            </Section>
          ),
          Locks: Object.keys(execution.deploymentProperties ?? {}).some((key) =>
            /data.?source$/i.test(key),
          ) && (
            <Section>
              <LockList query={{ executionId }} />
            </Section>
          ),
        }}
      />
    </>
  );
}
