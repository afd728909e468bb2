import type { AuditAction, AuditOperation, AuditRecordResource, Page } from '@millrace/contracts';
import { AccessApi } from './access.js';
import { AppsApi } from './apps.js';
import { Connection, type ConnectionOptions, type PageOptions } from './connection.js';
import { DashboardApi } from './dashboard.js';
import { ExecutionsApi } from './executions.js';
import { EventsApi } from './events.js';
import { JobsApi } from './jobs.js';
import { LocksApi } from './locks.js';
import { ManifestsApi } from './manifests.js';
import { SchedulesApi } from './schedules.js';
import { StreamsApi } from './streams.js';
import { TasksApi } from './tasks.js';
import { WorkersApi } from './workers.js';

export interface AuditQuery extends PageOptions {
  actions?: AuditAction[];
  operations?: AuditOperation[];
  fromDate?: Date | string;
  toDate?: Date | string;
}

export interface About {
  featureInfo: Record<string, boolean | string>;
  versionInfo: Record<string, { name: string; version: string }>;
  securityInfo: {
    authenticationEnabled: boolean;
    authenticated: boolean;
    username: string | null;
    roles: string[];
  };
}

export class MillraceClient {
  readonly access: AccessApi;
  readonly apps: AppsApi;
  readonly dashboard: DashboardApi;
  readonly tasks: TasksApi;
  readonly executions: ExecutionsApi;
  readonly events: EventsApi;
  readonly jobs: JobsApi;
  readonly locks: LocksApi;
  readonly manifests: ManifestsApi;
  readonly schedules: SchedulesApi;
  readonly streams: StreamsApi;
  readonly workers: WorkersApi;
  private readonly connection: Connection;

  constructor(options: ConnectionOptions = {}) {
    this.connection = new Connection(options);
    this.access = new AccessApi(this.connection);
    this.apps = new AppsApi(this.connection);
    this.dashboard = new DashboardApi(this.connection);
    this.events = new EventsApi(this.connection);
    this.jobs = new JobsApi(this.connection);
    this.locks = new LocksApi(this.connection);
    this.manifests = new ManifestsApi(this.connection);
    this.schedules = new SchedulesApi(this.connection);
    this.streams = new StreamsApi(this.connection);
    this.tasks = new TasksApi(this.connection);
    this.workers = new WorkersApi(this.connection);
    this.executions = new ExecutionsApi(this.connection);
  }

  get url(): string {
    return this.connection.url;
  }

  about(): Promise<About> {
    return this.connection.json('GET', '/about');
  }

  /** Ways to go on from the start of a definition. Each is the whole text. */
  async completions(of: 'task' | 'stream', start: string): Promise<string[]> {
    const { proposals } = await this.connection.json<{ proposals: { text: string }[] }>(
      'GET',
      `/completions/${of}`,
      { query: { start } },
    );
    return proposals.map(({ text }) => text);
  }

  auditRecords(query: AuditQuery = {}): Promise<Page<AuditRecordResource>> {
    return this.connection.page('GET', '/audit-records', { query });
  }
}
