/**
 * What a TypeScript task gets from Millrace.
 *
 * ```ts
 * import { currentTask } from 'millrace/task';
 *
 * const task = currentTask();
 * const response = await fetch(task.properties.feed, { signal: task.signal });
 * task.setOutput('bytes', (await response.arrayBuffer()).byteLength);
 * ```
 *
 * The same file runs by hand: `node import.js --feed=…`.
 */
export { currentTask, type Task } from './current-task.js';
export type { HeldLock, LockOptions, QueryHandler } from './data-access.js';
export { deployerProperties, type TaskPolicy } from './policy.js';
export { runTask, type TaskDefinition } from './run-task.js';
