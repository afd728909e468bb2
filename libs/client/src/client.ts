import type { AuditAction, AuditOperation, AuditRecordResource, Page } from '@millrace/contracts';
import { AppsApi } from './apps.js';
import { Connection, type ConnectionOptions, type PageOptions } from './connection.js';
import { ExecutionsApi } from './executions.js';
import { TasksApi } from './tasks.js';

export interface AuditQuery extends PageOptions {
  actions?: AuditAction[];
  operations?: AuditOperation[];
  fromDate?: Date | string;
  toDate?: Date | string;
}

export interface About {
  featureInfo: Record<string, boolean | string>;
  versionInfo: Record<string, { name: string; version: string }>;
  securityInfo: { authenticationEnabled: boolean; authenticated: boolean; username: string | null; roles: string[] };
}

export class MillraceClient {
  readonly apps: AppsApi;
  readonly tasks: TasksApi;
  readonly executions: ExecutionsApi;
  private readonly connection: Connection;

  constructor(options: ConnectionOptions = {}) {
    this.connection = new Connection(options);
    this.apps = new AppsApi(this.connection);
    this.tasks = new TasksApi(this.connection);
    this.executions = new ExecutionsApi(this.connection);
  }

  get url(): string {
    return this.connection.url;
  }

  about(): Promise<About> {
    return this.connection.json('GET', '/about');
  }

  auditRecords(query: AuditQuery = {}): Promise<Page<AuditRecordResource>> {
    return this.connection.page('GET', '/audit-records', { query });
  }
}
