import { Progress, Text } from '@mantine/core';
import { mapValues, type StepProgressResource } from '@millrace/contracts';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { pathTo, To } from '../parts/links.js';
import { Mono, PagedList, Pairs } from '../parts/list.js';
import { Empty, Loaded, Note } from '../parts/notes.js';
import { Facts, Page, Section } from '../parts/page.js';
import { State, toneOf } from '../parts/state.js';
import { Duration, formatDuration, Time } from '../parts/time.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { COUNTERS, COUNTERS_EVERY_MS } from './step-list.js';

export default function StepPage(): ReactNode {
  const params = useParams();
  const [jobId, stepId] = [Number(params.id), Number(params.step)];
  const progress = useData(['step', jobId, stepId], () => client.jobs.progress(jobId, stepId), {
    everyMs: COUNTERS_EVERY_MS,
  });
  const step = progress.data?.stepExecution;
  return (
    <Page
      title={step?.stepName ?? 'Step'}
      badge={step && <State state={step.status} />}
      subtitle={
        <>
          A step of <To path={pathTo('jobs', jobId)}>job execution #{jobId}</To>
        </>
      }
    >
      <Loaded from={progress}>{(found) => <Step of={found} />}</Loaded>
    </Page>
  );
}

function Step({ of: progress }: { of: StepProgressResource }): ReactNode {
  const { stepExecution: step, stepExecutionHistory: history, readRate } = progress;
  const { id, jobExecutionId, skipCount, exitStatus } = step;
  return (
    <>
      {exitStatus.exitDescription && (
        <Note tone={toneOf(step.status)}>{exitStatus.exitDescription}</Note>
      )}
      {!step.endTime && <Estimate of={progress} />}
      <Facts
        of={{
          ...mapValues(COUNTERS, (counter) => counter(step)),
          Started: <Time at={step.startTime} />,
          Duration: <Duration of={step} />,
          'Usual duration': history.count > 0 && formatDuration(history.duration.mean),
          'Items a second': Math.round(readRate).toLocaleString(),
        }}
      />
      {skipCount > 0 && (
        <Section title="Skipped items">
          <PagedList
            name={['skipped', id]}
            read={(page) => client.jobs.skipped(jobExecutionId, id, page)}
            keyOf={({ ordinal }) => ordinal}
            empty={
              <Empty title="They were counted, but not kept.">
                Only jobs written with millrace/batch keep them.
              </Empty>
            }
            columns={{
              Number: ({ ordinal }) => ordinal,
              Phase: ({ phase }) => phase,
              Item: ({ item }) => <Mono>{item}</Mono>,
              Reason: ({ reason }) => reason,
            }}
          />
        </Section>
      )}
      <Context jobId={jobExecutionId} stepId={id} />
    </>
  );
}

/** A step does not know how many items await it, so only its earlier runs give a measure. */
function Estimate({
  of: { percentageComplete, stepExecutionHistory: history },
}: {
  of: StepProgressResource;
}): ReactNode {
  const percent = Math.round(100 * percentageComplete);
  return (
    <Section title="Progress" padded>
      {history.count > 0 && (
        <Progress mb="xs" aria-label="Progress" value={Math.min(percent, 100)} />
      )}
      <Text size="sm" c="dimmed">
        {history.count > 0
          ? `About ${percent}% of an average earlier run.`
          : 'This step has never completed, so there is nothing to measure it against.'}
      </Text>
    </Section>
  );
}

function Context({ jobId, stepId }: { jobId: number; stepId: number }): ReactNode {
  return (
    <Section title="Execution context">
      <Loaded
        from={useData(['step-context', jobId, stepId], () => client.jobs.step(jobId, stepId))}
      >
        {({ stepExecution }) => (
          <Pairs
            of={Object.fromEntries(stepExecution.executionContext.values.flatMap(Object.entries))}
            empty={<Empty title="The step has saved nothing." />}
          />
        )}
      </Loaded>
    </Section>
  );
}
