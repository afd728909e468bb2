/**
 * The typed client of Millrace's REST API.
 *
 * ```ts
 * import { MillraceClient } from 'millrace/client';
 *
 * const millrace = new MillraceClient();
 * const { executionId } = await millrace.tasks.launch({ name: 'report', args: ['2027-01-31'] });
 * const { state, reason } = await millrace.executions.wait(executionId);
 * ```
 */
export type * from '@millrace/contracts';
export { isFinal, MillraceError } from '@millrace/contracts';
export * from './client.js';
export type { ConnectionOptions, Fetch, PageOptions, WaitOptions } from './connection.js';
export type { CleanUpSelection, ExecutionQuery, LogOptions } from './executions.js';
export type * from './events.js';
export type * from './jobs.js';
export type * from './locks.js';
export type * from './schedules.js';
export type * from './streams.js';
