import type { JobExecutionResource } from '@millrace/client';
import { RotateCcw, Square } from 'lucide-react';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { QUEUE, useShowLaunch } from '../executions/actions.js';
import { Action, RiskyAction } from '../parts/action.js';
import { ExecutionLink } from '../parts/links.js';
import { Pairs } from '../parts/list.js';
import { Empty, Loaded, Note } from '../parts/notes.js';
import { Facts, Page, Section } from '../parts/page.js';
import { State, toneOf } from '../parts/state.js';
import { Duration, Time } from '../parts/time.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { InstanceLink } from './job-list.js';
import { COUNTERS_EVERY_MS, StepList } from './step-list.js';

export default function JobPage(): ReactNode {
  const id = Number(useParams().id);
  const job = useData(['job', id], () => client.jobs.get(id), { everyMs: COUNTERS_EVERY_MS });
  const { data } = job;
  return (
    <Page
      title={`${data?.name ?? 'Job'} #${id}`}
      subtitle="Job execution"
      badge={data && <State state={data.jobExecution.status} />}
      actions={data && <Actions of={data} />}
    >
      <Loaded from={job}>{(found) => <Job of={found} />}</Loaded>
    </Page>
  );
}

function Actions({
  of: { executionId, name, stoppable, restartable, abandonable },
}: {
  of: JobExecutionResource;
}): ReactNode {
  const show = useShowLaunch();
  return (
    <>
      {stoppable && (
        <RiskyAction
          label="Stop"
          role="MODIFY"
          icon={Square}
          title={`Stop ${name}?`}
          consequence="It ends after its current chunk, and can be restarted from there."
          run={() => client.jobs.stop(executionId)}
        />
      )}
      {abandonable && (
        <RiskyAction
          label="Abandon"
          role="MODIFY"
          title={`Abandon ${name}?`}
          consequence="Its instance can then never be restarted."
          run={() => client.jobs.abandon(executionId)}
        />
      )}
      {restartable && (
        <Action
          primary
          label="Restart"
          role="MODIFY"
          icon={RotateCcw}
          run={() => client.jobs.restart(executionId, QUEUE).then(show)}
        />
      )}
    </>
  );
}

function Job({
  of: { jobExecution: job, jobId, taskExecutionId, jobParameters },
}: {
  of: JobExecutionResource;
}): ReactNode {
  const { exitCode, exitDescription } = job.exitStatus;
  // Spring Batch names the step of a partition `<step>:<partition>`.
  const partitions = job.stepExecutions.filter(({ stepName }) => stepName.includes(':'));
  const steps = job.stepExecutions.filter(({ stepName }) => !stepName.includes(':'));
  const completed = partitions.filter(({ status }) => status === 'COMPLETED').length;
  return (
    <>
      {exitDescription && <Note tone={toneOf(job.status)}>{exitDescription}</Note>}
      <Facts
        of={{
          Instance: <InstanceLink id={jobId} />,
          'Execution and log': taskExecutionId && <ExecutionLink id={taskExecutionId} />,
          Started: job.startTime && <Time at={job.startTime} />,
          Duration: job.startTime && <Duration of={job} />,
          'Exit status': job.endTime && exitCode,
        }}
      />
      <Section title="Steps">
        <StepList steps={steps} />
      </Section>
      {partitions.length > 0 && (
        <Section title={`Partitions: ${completed} of ${partitions.length} completed`}>
          <StepList steps={partitions} isLong />
        </Section>
      )}
      <Section title="Parameters">
        <Pairs of={jobParameters} empty={<Empty title="It has no parameters." />} />
      </Section>
    </>
  );
}
