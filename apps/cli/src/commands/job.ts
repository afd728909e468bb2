import { setTimeout as sleep } from 'node:timers/promises';
import type { JobQuery } from '@millrace/client';
import type { StepExecutionResource, StepProgressResource } from '@millrace/contracts';
import type { Command } from 'commander';
import { LiveView } from '../terminal/live-view.js';
import { pageNote } from '../terminal/tables.js';
import { type Context, onRun, wholeNumber } from './client-command.js';
import {
  instanceTable,
  jobFacts,
  jobTable,
  progressTable,
  skippedTable,
  stepFacts,
  stepLine,
  stepTable,
} from './job-tables.js';
import { addRestart, withId } from './restart.js';
import { pointInTime } from './time-option.js';
import { liveOutput } from './watching.js';

const REFRESH_MS = 1000;
const FOLLOW = ['-f, --follow', 'show counts and rate as they change, until the end'] as const;
const byId = { subject: 'id' };

interface OfOne {
  id: number;
  follow?: boolean;
}

interface OfStep extends OfOne {
  jobExecutionId: number;
  page?: number;
  size?: number;
}

export function addJobCommands(millrace: Command): void {
  const job = millrace.command('job').description('look at, stop and restart batch jobs');
  const execution = job.command('execution').description('runs of batch jobs and composed tasks');
  addExecutionCommands(execution);
  addStepCommands(execution.command('step').description('the steps of a job execution'));

  const instance = job.command('instance').description('a job with its identifying parameters');
  onRun<OfOne>(
    withId(instance.command('display'), 'job instance').description(
      "list an instance's executions",
    ),
    async ({ id }, { client, show }) => {
      const found = await client.jobs.instance(id);
      show(found, () => instanceTable(found));
    },
    byId,
  );
}

function withPaging(command: Command): Command {
  return command
    .option('--page <number>', 'from 0', wholeNumber)
    .option('--size <number>', 'rows in a page (default: 20)', wholeNumber);
}

function addExecutionCommands(execution: Command): void {
  const ofOne = (name: string, description: string): Command =>
    withId(execution.command(name), 'job execution').description(description);

  onRun<JobQuery & { task?: number; from?: Date; to?: Date }>(
    withPaging(
      execution
        .command('list')
        .description('list job executions, the newest first')
        .option('--name <name>', 'only those of this job; % stands for any text')
        .option('--status <status>', 'only these, such as FAILED')
        .option('--task <id>', 'only those of this task execution', wholeNumber)
        .option(
          '--from <time>',
          'only those started since: a time, or an age such as 12h',
          pointInTime,
        )
        .option('--to <time>', 'only those started until', pointInTime),
    ),
    async ({ name, status, task, from, to, page, size }, { client, show }) => {
      const filter = { name, status, taskExecutionId: task, fromDate: from, toDate: to };
      const found = await client.jobs.list({ ...filter, page, size });
      show(found.items, () => jobTable(found.items) + pageNote(found));
    },
    { subject: 'name', optional: true },
  );

  onRun<OfOne>(
    ofOne('display', 'show a job execution').option(...FOLLOW),
    async ({ id, follow }, context) => {
      const { client, show } = context;
      if (follow) {
        await followSteps(context, async () => {
          const { endTime } = (await client.jobs.get(id)).jobExecution;
          return { steps: await client.jobs.steps(id), finished: endTime !== null };
        });
      }
      const found = await client.jobs.get(id);
      show(found, () => jobFacts(found));
    },
    byId,
  );

  onRun<OfOne>(
    ofOne('stop', 'stop a job after its current chunk, or a composed task after its running steps'),
    async ({ id }, { client, show }) => {
      await client.jobs.stop(id);
      show({ stopping: id }, () => `Asked job execution ${id} to stop`);
    },
    byId,
  );

  onRun<OfOne>(
    ofOne('abandon', 'give up a failed or stopped job, so that it can never be restarted'),
    async ({ id }, { client, show }) => {
      await client.jobs.abandon(id);
      show({ abandoned: id }, () => `Abandoned job execution ${id}`);
    },
    byId,
  );

  addRestart(execution, 'job execution', ({ client }, id, options) =>
    client.jobs.restart(id, options),
  );
}

function addStepCommands(step: Command): void {
  const ofStep = (name: string, description: string): Command =>
    withId(step.command(name), 'step execution')
      .description(description)
      .requiredOption('--jobExecutionId <id>', 'the id of its job execution', wholeNumber);

  onRun<OfOne>(
    withId(step.command('list'), 'job execution').description("list a job execution's steps"),
    async ({ id }, { client, show }) => {
      const steps = await client.jobs.steps(id);
      show(steps, () => stepTable(steps));
    },
    byId,
  );

  onRun<OfStep>(
    ofStep('display', 'show a step with its counts and context'),
    async ({ id, jobExecutionId }, { client, show }) => {
      const found = await client.jobs.step(jobExecutionId, id);
      show(found, () => stepFacts(found));
    },
    byId,
  );

  onRun<OfStep>(
    ofStep('progress', 'show how far a step has come, and how fast').option(...FOLLOW),
    async ({ id, jobExecutionId, follow }, context) => {
      const read = (): Promise<StepProgressResource> =>
        context.client.jobs.progress(jobExecutionId, id);
      if (follow)
        await followSteps(context, () => read().then((now) => ({ ...now, steps: [now] })));
      const progress = await read();
      context.show(progress, () => progressTable(progress));
    },
    byId,
  );

  onRun<OfStep>(
    withPaging(ofStep('skipped', 'list the items that a step skipped, and why')),
    async ({ id, jobExecutionId, page, size }, { client, show }) => {
      const found = await client.jobs.skipped(jobExecutionId, id, { page, size });
      show(found.items, () => skippedTable(found.items) + pageNote(found));
    },
    byId,
  );
}

async function followSteps(
  context: Context,
  read: () => Promise<{
    steps: (StepExecutionResource | StepProgressResource)[];
    finished: boolean;
  }>,
): Promise<void> {
  const view = new LiveView(liveOutput(context));
  for (;;) {
    const { steps, finished } = await read();
    const lines = steps.map((step) => {
      const { id, status, readCount } = step.stepExecution;
      return { text: stepLine(step), event: `${id} ${status} ${readCount}` };
    });
    view.show(lines, finished);
    if (finished) return;
    await sleep(REFRESH_MS);
  }
}
