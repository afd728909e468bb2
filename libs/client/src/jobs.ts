import type {
  JobExecutionResource,
  JobInstanceResource,
  JobStatus,
  LaunchReceipt,
  Page,
  SkippedItemResource,
  StepExecutionResource,
  StepProgressResource,
  ThinJobExecutionResource,
} from '@millrace/contracts';
import { type Connection, type PageOptions, path } from './connection.js';
import type { RestartOptions } from './executions.js';

export type { RestartOptions };

type Paging = Omit<PageOptions, 'sort'>;

export interface JobQuery extends Paging {
  /** `%` stands for any text, and `_` for one character. */
  name?: string;
  status?: JobStatus;
  jobInstanceId?: number;
  taskExecutionId?: number;
  /** Bounds on the start time. */
  fromDate?: Date | string;
  toDate?: Date | string;
}

/** Batch jobs, and composed tasks as jobs. An `id` is that of a job execution. */
export class JobsApi {
  constructor(private readonly connection: Connection) {}

  /** The newest come first. */
  list(query: JobQuery = {}): Promise<Page<ThinJobExecutionResource>> {
    return this.connection.page('GET', '/jobs/thinexecutions', { query });
  }

  get(id: number): Promise<JobExecutionResource> {
    return this.connection.json('GET', path`/jobs/executions/${id}`);
  }

  /** Resolves once the request is recorded. The job ends after its current chunk or children. */
  stop(id: number): Promise<void> {
    return this.change(id, { stop: true });
  }

  /** Gives a job up, so that its instance can never be restarted. */
  abandon(id: number): Promise<void> {
    return this.change(id, { abandon: true });
  }

  restart(id: number, options: RestartOptions = {}): Promise<LaunchReceipt> {
    return this.change(id, { ...options, restart: true });
  }

  instances(query: { name: string } & Paging): Promise<Page<JobInstanceResource>> {
    return this.connection.page('GET', '/jobs/instances', { query });
  }

  instance(instanceId: number): Promise<JobInstanceResource> {
    return this.connection.json('GET', path`/jobs/instances/${instanceId}`);
  }

  steps(id: number): Promise<StepExecutionResource[]> {
    return this.connection.all(path`/jobs/executions/${id}/steps`);
  }

  step(id: number, stepId: number): Promise<StepExecutionResource> {
    return this.connection.json('GET', path`/jobs/executions/${id}/steps/${stepId}`);
  }

  progress(id: number, stepId: number): Promise<StepProgressResource> {
    return this.connection.json('GET', path`/jobs/executions/${id}/steps/${stepId}/progress`);
  }

  skipped(id: number, stepId: number, query: Paging = {}): Promise<Page<SkippedItemResource>> {
    return this.connection.page('GET', path`/jobs/executions/${id}/steps/${stepId}/skipped`, {
      query,
    });
  }

  private change<Result>(id: number, query: object): Promise<Result> {
    return this.connection.json('PUT', path`/jobs/executions/${id}`, { query });
  }
}
