export { type RunnerContext, RunDriver } from './run-driver.js';
export { notRestartable } from './errors.js';
export { readRunProgress } from './progress.js';
export { restartRun } from './restart-run.js';
export { stopJob } from './stop-job.js';
