import { NOT_READY_EXIT_CODE } from '@millrace/contracts';
import { currentTask, type Task } from './current-task.js';

export interface TaskDefinition {
  /**
   * Asked, in a process of its own, when the task has `ready-check=task`. False means "not yet", and
   * an error fails the execution. It may be asked many times.
   */
  isReady?(task: Task): boolean | Promise<boolean>;
  /** The work. An error fails the execution. */
  run(task: Task): unknown;
  /** Must make `run` return soon. Without it, and unless `task.signal` is read, a stop is immediate. */
  stopGracefully?(task: Task): unknown;
  /** Answers queries while `run` is at work. */
  onQuery?(query: unknown, task: Task): unknown;
}

/** Plays this process's part of a task: its readiness check, or its work. */
export async function runTask(definition: TaskDefinition): Promise<void> {
  const task = currentTask();
  if (process.env.MILLRACE_READY_CHECK) {
    const ready = (await definition.isReady?.(task)) ?? !definition.isReady;
    // A connection that the check left open must not hold up its answer.
    process.exit(ready ? 0 : NOT_READY_EXIT_CODE);
  }
  if (definition.stopGracefully)
    task.signal.addEventListener('abort', () => void definition.stopGracefully?.(task));
  if (definition.onQuery) task.onQuery((query) => definition.onQuery?.(query, task));
  await definition.run(task);
}
