export * from './audit/audit.js';
export * from './catalog/apps.js';
export type {
  DefinitionContent,
  StoredDefinition,
  StoredRevision,
} from './catalog/definition.entity.js';
export * from './catalog/definitions.js';
export * from './catalog/lock.js';
export { Database, isConnectionError } from './database.js';
export * from './inspect.js';
export * from './executions/admission.js';
export * from './executions/clean-up.js';
export * from './executions/enqueue.js';
export * from './executions/execution.js';
export * from './executions/external.js';
export * from './executions/find.js';
export * from './executions/history.js';
export * from './executions/jobs.js';
export * from './executions/leases.js';
export * from './executions/output.js';
export * from './executions/transitions.js';
export * from './installation.js';
export * from './message-queue/index.js';
export * from './outbox/outbox.js';
export * from './paging.js';
export * from './queries.js';
export type { Session } from './session.js';
export * from './signals.js';
export * from './takeover/index.js';
export * from './subscriptions/index.js';
export * from './graphs/index.js';
export * from './schedules/index.js';
export * from './locks/index.js';
export * from './streams/index.js';
export * from './service-processes.js';
export * from './logins.js';
export * from './overview/index.js';
export * from './workers/index.js';
export * from './observability/index.js';
export * from './tokens.js';
export * from './job-lists.js';
export { foldTallies } from './tallies/tallies.js';
export * from './task-names.js';
export * from './catalog/rehearsal.js';
export * from './retention/index.js';
