import type { WorkersRequest, WorkerState } from '@millrace/contracts';
import { type Connection, path, type WaitOptions } from './connection.js';

/** What a partition manager asks for. Every call is safe to repeat, and rides out outages. */
export class WorkersApi {
  constructor(private readonly connection: Connection) {}

  /** Queues the workers, gives up the manager's slot, and returns their execution ids in order. */
  launch(managerId: number, body: WorkersRequest, options: WaitOptions = {}): Promise<number[]> {
    return this.post(path`/tasks/executions/${managerId}/workers`, body, options);
  }

  /** Answers as soon as one of the workers is final, or after `wait` seconds. */
  watch(
    managerId: number,
    body: { workerIds: number[]; wait: number },
    options: WaitOptions = {},
  ): Promise<WorkerState[]> {
    return this.post(path`/tasks/executions/${managerId}/workers/watch`, body, options);
  }

  stop(workerIds: number[], options: WaitOptions = {}): Promise<void> {
    return this.post(path`/tasks/executions/${workerIds}`, undefined, options);
  }

  /** Resolves once the manager has its slot again. */
  async reclaimSlot(managerId: number, options: WaitOptions = {}): Promise<void> {
    const route = path`/tasks/executions/${managerId}/slot`;
    while (!(await this.post<{ held: boolean }>(route, { wait: 50 }, options)).held);
  }

  private post<Result>(route: string, body: unknown, options: WaitOptions): Promise<Result> {
    const request = { body, signal: options.signal };
    return this.connection.throughOutages(
      () => this.connection.json('POST', route, request),
      options,
    );
  }
}
