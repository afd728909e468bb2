export * from './events.js';
export * from './job-executions.js';
export * from './model.js';
export * from './own-task-execution.js';
export * from './parameters.js';
export * from './skipped-items.js';
export * from './start-job.js';
export type { Queryable } from './statements.js';
export * from './step-executions.js';
