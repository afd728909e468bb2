import { readdirSync, rmSync } from 'node:fs';
import { errorCode } from '@millrace/contracts';
import type { AttemptId, TaskSpec } from '../../platform.js';
import { removeEmptyWorkDirectory } from '../guest.js';
import { attemptKey, parseAttemptKey, type Layout } from '../layout.js';
import type { TaskState } from '../protocol.js';
import { PipePool } from './pipes.js';
import { SupervisedTask, type Surroundings } from './supervised-task.js';

/** Every attempt that has a record in a directory. Only the holder of its lock may make one. */
export class TaskTable {
  private readonly tasks = new Map<string, SupervisedTask>();
  /** How many attempts share each execution's working directory. */
  private readonly attemptCounts = new Map<number, number>();
  private readonly around: Surroundings;

  constructor(
    private readonly layout: Layout,
    changed: (state: TaskState) => void,
  ) {
    const pipes = new PipePool(layout.pipes);
    this.around = { layout, pipes, changed: (task) => changed(task.state) };
    this.restore();
  }

  get running(): number {
    return [...this.tasks.values()].filter((task) => !task.ending).length;
  }

  start(spec: TaskSpec): TaskState {
    let task = this.tasks.get(attemptKey(spec));
    if (!task) {
      task = this.add({ executionId: spec.executionId, attempt: spec.attempt });
      task.start(spec);
    }
    return task.state;
  }

  find(key: string): SupervisedTask | undefined {
    return this.tasks.get(key);
  }

  attempts(): AttemptId[] {
    return [...this.tasks.values()].map((task) => task.id);
  }

  leftovers(): number[] {
    return readdirSync(this.layout.work)
      .map(Number)
      .filter((id) => Number.isInteger(id) && !this.attemptCounts.has(id));
  }

  /** Returns how many tasks were running. */
  stopAll(): number {
    return [...this.tasks.values()].filter((task) => task.stop()).length;
  }

  forget(key: string): void {
    const task = this.tasks.get(key);
    if (!task?.ending) return;
    const { executionId } = task.id;
    const others = (this.attemptCounts.get(executionId) ?? 1) - 1;
    this.tasks.delete(key);
    if (others > 0) this.attemptCounts.set(executionId, others);
    else this.attemptCounts.delete(executionId);
    try {
      task.removeFiles();
      if (others === 0) removeEmptyWorkDirectory(`${this.layout.work}/${executionId}`);
    } catch (error) {
      if (!['ENOTEMPTY', 'EEXIST', 'ENOENT'].includes(errorCode(error) ?? '')) console.error(error);
    }
  }

  /** Writes what a full disk refused earlier. True when nothing is left in memory alone. */
  save(): boolean {
    return [...this.tasks.values()].filter((task) => !task.record.save()).length === 0;
  }

  close(): void {
    this.around.pipes.close();
  }

  private add(id: AttemptId): SupervisedTask {
    const task = new SupervisedTask(id, this.around);
    this.tasks.set(task.key, task);
    this.attemptCounts.set(id.executionId, (this.attemptCounts.get(id.executionId) ?? 0) + 1);
    return task;
  }

  private restore(): void {
    const { records, output, results, pipes } = this.layout;
    const segments = new Map<string, number[]>();
    for (const name of readdirSync(output)) {
      const [key = '', segment] = name.split('.');
      segments.set(key, [...(segments.get(key) ?? []), Number(segment)]);
    }
    const pipesInUse = new Set<string | undefined>();
    for (const key of readdirSync(records)) {
      const id = parseAttemptKey(key);
      if (id) pipesInUse.add(this.add(id).restore(segments.get(key) ?? []));
    }
    const ofKnownTask = (name: string): boolean => this.tasks.has(name.split('.')[0] ?? '');
    sweep(pipes, (name) => pipesInUse.has(name));
    sweep(output, ofKnownTask);
    sweep(results, ofKnownTask);
  }
}

function sweep(folder: string, keep: (name: string) => boolean): void {
  for (const name of readdirSync(folder)) {
    if (!keep(name)) rmSync(`${folder}/${name}`, { recursive: true, force: true });
  }
}
