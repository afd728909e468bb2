import {
  abandonJobExecution,
  BATCH_STATUSES,
  endDeadJobs,
  findInstanceExecutions,
  findContext,
  findStepExecutions,
  type JobExecution,
  type JobRecord,
} from '@millrace/batch-store';
import { stopJob } from '@millrace/composed';
import {
  type HalPage,
  type JobExecutionResource,
  type JobInstanceResource,
  type LaunchReceipt,
  MillraceError,
  type Page,
  type ThinJobExecutionResource,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import {
  Database,
  listJobExecutions,
  listJobInstances,
  type Queryable,
  recordAudit,
} from '@millrace/store';
import { Controller, Get, Put } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Flag, Id, Input, paging, Time } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { findJob, notFound } from './find-job.js';
import { JobRestarts, restarting } from './job-restarts.js';
import { jobResource, thinJobResource } from './resources.js';

const Listing = z.object({
  ...paging,
  name: Text.optional(),
  status: z.string().toUpperCase().pipe(z.enum(BATCH_STATUSES)).optional(),
  jobInstanceId: Id.optional(),
  taskExecutionId: Id.optional(),
  fromDate: Time.optional(),
  toDate: Time.optional(),
});
const ListingInstances = z.object({ ...paging, name: Text });
const Reading = z.object({ id: Id });
const Changing = z.object({
  id: Id,
  stop: Flag.optional(),
  restart: Flag.optional(),
  abandon: Flag.optional(),
  ...restarting,
});

@Controller('jobs')
export class JobsController {
  constructor(
    private readonly database: Database,
    private readonly restarts: JobRestarts,
  ) {}

  @Get('executions')
  @Requires('VIEW', { tasks: 'filtered' })
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<HalPage<JobExecutionResource>> {
    return hal.page('jobExecutionResourceList', await this.page(input, who), input, (job) =>
      jobResource(job, [], hal),
    );
  }

  @Get('thinexecutions')
  @Requires('VIEW', { tasks: 'filtered' })
  async listThin(
    @Input(Listing) input: z.output<typeof Listing>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<HalPage<ThinJobExecutionResource>> {
    return hal.page('jobExecutionThinResourceList', await this.page(input, who), input, (job) =>
      thinJobResource(job, hal),
    );
  }

  @Get('executions/:id')
  @Requires('VIEW', { tasks: { job: 'id' } })
  async get(
    @Input(Reading) { id }: z.output<typeof Reading>,
    @Linker() hal: Hal,
  ): Promise<JobExecutionResource> {
    const { pool } = this.database;
    const job = await findJob(pool, id);
    const context = await findContext(pool, 'job', id, job.generation);
    return jobResource(job, await findStepExecutions(pool, [id]), hal, context);
  }

  @Put('executions/:id')
  @Requires('MODIFY', { tasks: { job: 'id' } })
  async change(
    @Input(Changing) { id, stop, restart, abandon, ...options }: z.output<typeof Changing>,
    @Who() caller: Principal,
  ): Promise<LaunchReceipt | undefined> {
    if ([stop, restart, abandon].filter(Boolean).length !== 1) {
      throw new MillraceError('UNSATISFIED_SERVLET_REQUEST_PARAMETER', {
        kind: 'invalid',
        message: 'Give exactly one of stop=true, restart=true and abandon=true.',
      });
    }
    if (restart) return this.restarts.ofJob(id, { ...options, caller });
    await this.database.transaction(async (tx) =>
      audit(tx, await (stop ? stopJob : abandonJobExecution)(tx, id), caller),
    );
    return undefined;
  }

  @Get('instances')
  @Requires('VIEW', { tasks: 'filtered' })
  async listInstances(
    @Input(ListingInstances) input: z.output<typeof ListingInstances>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<HalPage<JobInstanceResource>> {
    const { items, total } = await listJobInstances(this.database, {
      ...input,
      tasks: who.tasks,
    });
    if (total === 0) throw noSuchJob(input.name);
    const page = { items: await this.instances(items, hal), total };
    return hal.page('jobInstanceResourceList', page, input, (instance) => instance);
  }

  @Get('instances/:id')
  @Requires('VIEW', { tasks: { jobInstance: 'id' } })
  async getInstance(
    @Input(Reading) { id }: z.output<typeof Reading>,
    @Linker() hal: Hal,
  ): Promise<JobInstanceResource> {
    const [instance] = await this.instances([id], hal);
    if (!instance)
      throw notFound('NO_SUCH_JOB_INSTANCE', `There is no job instance with id ${id}.`);
    return instance;
  }

  private async page(input: z.output<typeof Listing>, who: Principal): Promise<Page<JobRecord>> {
    const { pool } = this.database;
    await endDeadJobs(pool);
    const { tasks } = who;
    const page = await listJobExecutions(this.database, { ...input, tasks });
    const { name } = input;
    if (name === undefined || page.total > 0) return page;
    if ((await listJobInstances(this.database, { name, tasks, page: 0, size: 0 })).total > 0)
      return page;
    throw noSuchJob(name);
  }

  private async instances(ids: number[], hal: Hal): Promise<JobInstanceResource[]> {
    const { pool } = this.database;
    await endDeadJobs(pool);
    const executions = new Map(ids.map((id) => [id, [] as JobExecutionResource[]]));
    for (const job of await findInstanceExecutions(pool, ...ids))
      executions.get(job.instanceId)?.push(jobResource(job, [], hal));
    return [...executions].flatMap(([jobInstanceId, jobExecutions]) => {
      const jobName = jobExecutions[0]?.name;
      if (jobName === undefined) return [];
      const instance = { jobName, jobInstanceId, jobExecutions };
      return hal.withSelf(instance, 'jobs', 'instances', jobInstanceId);
    });
  }
}

function audit(tx: Queryable, job: JobExecution, { name }: Principal): Promise<void> {
  const data = JSON.stringify({ jobExecutionId: job.id, status: job.status });
  return recordAudit(tx, [
    { operation: 'TASK', action: 'UNDEPLOY', subject: job.jobName, data, createdBy: name },
  ]);
}

function noSuchJob(name: string): MillraceError {
  return notFound('NO_SUCH_JOB', `No Job with that name either current or historic: [${name}]`);
}
