import {
  type BackfillReceipt,
  type BackfillRequest,
  type DetailedScheduleResource,
  type FiringResource,
  MillraceError,
  type NewSchedule,
  type Page,
  type ScheduleChange,
  type ScheduleResource,
} from '@millrace/contracts';
import { type Connection, type PageOptions, path } from './connection.js';

/** An empty or dotted name would turn the path of one schedule into that of all of them. */
function schedulePath(name: string, action = ''): string {
  if (!/^\.*$/.test(name)) return path`/tasks/schedules/${name}` + action;
  throw new MillraceError('INVALID_SCHEDULE', {
    kind: 'invalid',
    message: `"${name}" is not a schedule's name.`,
  });
}

export class SchedulesApi {
  constructor(private readonly connection: Connection) {}

  list(
    filter: { taskDefinitionName?: string; platform?: string } = {},
  ): Promise<ScheduleResource[]> {
    return this.connection.all('/tasks/schedules', filter);
  }

  async get(name: string): Promise<DetailedScheduleResource> {
    return this.connection.json('GET', schedulePath(name));
  }

  create(schedule: NewSchedule): Promise<DetailedScheduleResource> {
    return this.connection.json('POST', '/tasks/schedules', { body: schedule });
  }

  /** Runs under way are not affected. `properties` and `arguments` replace all the earlier ones. */
  async update(name: string, change: ScheduleChange): Promise<DetailedScheduleResource> {
    return this.connection.json('PUT', schedulePath(name), { body: change });
  }

  async destroy(name: string): Promise<void> {
    return this.connection.json('DELETE', schedulePath(name));
  }

  /** The next times of an expression, or the reason why it is refused. Nothing is stored. */
  preview(query: {
    expression: string;
    timeZone?: string;
    after?: Date | string;
    count?: number;
  }): Promise<string[]> {
    return this.connection.json('GET', '/tasks/schedule-preview', { query });
  }

  /** Like the three below, it resolves to the names of the schedules that it changed. */
  async pause(name: string): Promise<string[]> {
    return this.connection.json('POST', schedulePath(name, '/pause'));
  }

  async resume(name: string): Promise<string[]> {
    return this.connection.json('POST', schedulePath(name, '/resume'));
  }

  pauseAll(): Promise<string[]> {
    return this.connection.json('POST', '/tasks/schedules/pause');
  }

  resumeAll(): Promise<string[]> {
    return this.connection.json('POST', '/tasks/schedules/resume');
  }

  /** Fires now, also when paused. The overlap policy applies, so look at the firing's state. */
  async trigger(name: string): Promise<FiringResource> {
    return this.connection.json('POST', schedulePath(name, '/trigger'));
  }

  /** The newest comes first. */
  async firings(
    name: string,
    query: Omit<PageOptions, 'sort'> = {},
  ): Promise<Page<FiringResource>> {
    return this.connection.page('GET', schedulePath(name, '/firings'), { query });
  }

  async backfill(name: string, request: BackfillRequest): Promise<BackfillReceipt> {
    return this.connection.json('POST', schedulePath(name, '/backfill'), { body: request });
  }

  /** Cancels the backfill firings that still wait. Those that run go on. */
  async cancelBackfill(name: string): Promise<{ cancelled: number }> {
    return this.connection.json('DELETE', schedulePath(name, '/backfill'));
  }
}
