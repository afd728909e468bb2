export * from './lock-table.js';
export * from './placement.js';
export * from './ready-checks.js';
export * from './running-locks.js';
export * from './standing.js';
export * from './task-queries.js';
