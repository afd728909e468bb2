import {
  type ExecutionResource,
  isFinal,
  type RunProgressResource,
  type RunStepResource,
} from '@millrace/client';
import { parseTask, toGraph } from '@millrace/dsl';
import { Box, Grid } from '@mantine/core';
import { RotateCcw } from 'lucide-react';
import { type ReactNode, useEffect, useMemo, useRef } from 'react';
import { QUEUE, useShowLaunch } from '../executions/actions.js';
import { GraphView, type Marks } from '../graph/graph-view.js';
import { ExecutionLog } from '../log/execution-log.js';
import { FormAction } from '../parts/action.js';
import { ExecutionLink } from '../parts/links.js';
import { Empty, Loaded, Note } from '../parts/notes.js';
import { Section } from '../parts/page.js';
import { State, toneOf } from '../parts/state.js';
import { useUrlValue } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { Timeline } from './timeline.js';

export default function Run({ of: { executionId } }: { of: ExecutionResource }): ReactNode {
  const progress = useData(['steps', executionId], () => client.executions.steps(executionId));
  return <Loaded from={progress}>{(run) => <Steps of={run} />}</Loaded>;
}

function Steps({ of: run }: { of: RunProgressResource }): ReactNode {
  const { dslText, steps } = run;
  const [chosen, choose] = useUrlValue('step');
  const graph = useMemo(() => toGraph(parseTask('task', dslText)), [dslText]);
  const marks = useMemo<Marks>(
    () =>
      new Map(
        steps.map(({ label, state, carriedOver }) => [
          label,
          { state, detail: carriedOver ? `${state} earlier` : state },
        ]),
      ),
    [steps],
  );
  // Until one is chosen, the step that failed is the one to read.
  const step =
    steps.find(({ label }) => label === chosen) ??
    steps.find(({ state }) => toneOf(state) === 'bad');
  const panel = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (chosen) panel.current?.scrollIntoView({ block: 'nearest' });
  }, [chosen]);

  return (
    <Grid>
      <Grid.Col span={12}>
        <Section>
          <GraphView graph={graph} marks={marks} selected={step?.label} onSelect={choose} />
        </Section>
      </Grid.Col>
      <Grid.Col span={{ base: 12, lg: 5 }}>
        <Section title="Timeline">
          <Timeline steps={steps} onSelect={choose} />
        </Section>
      </Grid.Col>
      <Grid.Col span={{ base: 12, lg: 7 }} ref={panel}>
        {step ? (
          <Step of={step} run={run} />
        ) : (
          <Section>
            <Empty title="Choose a step to see its log." />
          </Section>
        )}
      </Grid.Col>
    </Grid>
  );
}

function Step({
  of: { label, state, executionId, reason },
  run,
}: {
  of: RunStepResource;
  run: RunProgressResource;
}): ReactNode {
  const show = useShowLaunch();
  const restart = isFinal(run.state) && (
    <FormAction
      small
      label="Restart from here"
      role="DEPLOY"
      icon={RotateCcw}
      title={`Restart from ${label}?`}
      submit="Restart"
      run={() => client.executions.restart(run.executionId, { ...QUEUE, from: label }).then(show)}
    >
      This step and all that follow it run again, along with any other that did not complete.
    </FormAction>
  );
  return (
    <Section
      title={`Step ${label}`}
      actions={
        <>
          <State state={state} />
          <ExecutionLink id={executionId} />
          {restart}
        </>
      }
    >
      {reason && (
        <Box px="md">
          <Note tone={toneOf(state)}>{reason}</Note>
        </Box>
      )}
      {executionId ? (
        <ExecutionLog key={executionId} of={{ executionId, externalExecutionId: null }} />
      ) : (
        <Empty title="This step has not been launched." />
      )}
    </Section>
  );
}
