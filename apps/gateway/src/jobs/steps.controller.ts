import {
  type ExecutionContext,
  countSkippedItems,
  findSkippedItems,
  findStepExecutions,
  isRunning,
  type JobRecord,
  readStepHistory,
  findContext,
  type StepExecution,
} from '@millrace/batch-store';
import type {
  HalPage,
  SkippedItemResource,
  StepExecutionResource,
  StepProgressResource,
} from '@millrace/contracts';
import { Database } from '@millrace/store';
import { Controller, Get } from '@nestjs/common';
import { z } from 'zod';
import { Requires } from '../access/rules.js';
import { Id, Input, paging } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { findJob, notFound } from './find-job.js';
import { schemaTargetOfJob, stepDetail, stepPace } from './resources.js';

const OfJob = z.object({ id: Id });
const OfStep = z.object({ id: Id, stepId: Id });
const Skipped = z.object({ ...OfStep.shape, ...paging });

const STEP_TYPES = new Map([
  ['ChunkOrientedTasklet', 'Chunk Oriented Step'],
  ['PartitionStep', 'Partition Step'],
  ['SystemCommandTasklet', 'System Command Step'],
  ['FlowStep', 'Flow Step'],
  ['JobStep', 'Job Step'],
]);

interface Found {
  job: JobRecord;
  step: StepExecution;
  context: ExecutionContext;
}

@Controller('jobs/executions/:id/steps')
export class StepsController {
  constructor(private readonly database: Database) {}

  @Get()
  @Requires('VIEW', { tasks: { job: 'id' } })
  async list(
    @Input(OfJob) { id }: z.output<typeof OfJob>,
    @Linker() hal: Hal,
  ): Promise<HalPage<StepExecutionResource>> {
    const job = await findJob(this.database.pool, id);
    const steps = await findStepExecutions(this.database.pool, [id]);
    return hal.whole('stepExecutionResourceList', steps, (step) =>
      stepResource({ job, step, context: {} }, hal),
    );
  }

  @Get(':stepId')
  @Requires('VIEW', { tasks: { job: 'id' } })
  async get(
    @Input(OfStep) input: z.output<typeof OfStep>,
    @Linker() hal: Hal,
  ): Promise<StepExecutionResource> {
    return stepResource(await this.find(input), hal);
  }

  @Get(':stepId/progress')
  @Requires('VIEW', { tasks: { job: 'id' } })
  async progress(
    @Input(OfStep) input: z.output<typeof OfStep>,
    @Linker() hal: Hal,
  ): Promise<StepProgressResource> {
    const { job, step, context } = await this.find(input);
    const { stepName, readCount } = step;
    const history = await readStepHistory(this.database.pool, job.jobName, stepName);
    const pace = stepPace(step);
    const finished = !isRunning(step.status);
    let fraction = 0.5;
    if (history.readCount.mean > 0) fraction = readCount / history.readCount.mean;
    else if (history.duration.mean > 0) fraction = pace.duration / history.duration.mean;
    return {
      stepExecution: stepDetail(job, step, context),
      stepExecutionHistory: { stepName, count: history.readCount.count, ...history },
      percentageComplete: finished ? 1 : fraction,
      finished,
      ...pace,
      _links: hal.links({ self: `${stepPath(step)}/progress` }),
    };
  }

  @Get(':stepId/skipped')
  @Requires('VIEW', { tasks: { job: 'id' } })
  async skipped(
    @Input(Skipped) input: z.output<typeof Skipped>,
    @Linker() hal: Hal,
  ): Promise<HalPage<SkippedItemResource>> {
    const { step } = await this.find(input);
    const [offset, limit] = [input.page * input.size, input.size];
    const items = await findSkippedItems(this.database.pool, step.id, { offset, limit });
    const total = await countSkippedItems(this.database.pool, step.id);
    return hal.page('skippedItemResourceList', { items, total }, input, (item) => item);
  }

  private async find({ id, stepId }: z.output<typeof OfStep>): Promise<Found> {
    const { pool } = this.database;
    const job = await findJob(pool, id);
    const step = (await findStepExecutions(pool, [id])).find((each) => each.id === stepId);
    if (!step)
      throw notFound(
        'NO_SUCH_STEP_EXECUTION',
        `Job execution ${id} has no step with id ${stepId}.`,
      );
    return { job, step, context: await findContext(pool, 'step', stepId, job.generation) };
  }
}

function stepResource({ job, step, context }: Found, hal: Hal): StepExecutionResource {
  const known = { ...step.context, ...context };
  const type = String(known['batch.taskletType'] ?? known['batch.stepType'] ?? '');
  return {
    jobExecutionId: job.id,
    stepExecution: stepDetail(job, step, context),
    stepType: STEP_TYPES.get(type.slice(type.lastIndexOf('.') + 1)) ?? type,
    schemaTarget: schemaTargetOfJob(job),
    ...stepPace(step),
    _links: hal.links({ self: stepPath(step), progress: `${stepPath(step)}/progress` }),
  };
}

function stepPath({ id, jobExecutionId }: StepExecution): string {
  return `/jobs/executions/${jobExecutionId}/steps/${id}`;
}
