import type {
  LockResource,
  LockState,
  LockType,
  Page,
  TaskAnswer,
  TaskQuery,
} from '@millrace/contracts';
import { type Connection, type PageOptions, path, type WaitOptions } from './connection.js';

/** Shorter than the idle limits of common proxies. */
const WAIT_SECONDS = 50;

export interface LockQuery extends Omit<PageOptions, 'sort'> {
  dataSource?: string;
  executionId?: number;
  state?: LockState;
}

export interface LockRequest extends WaitOptions {
  /** ISO 8601. Without it, the whole data source. */
  interval?: string;
  /** Default: exclusive. */
  type?: LockType;
  /** Default: five minutes. With 0, it is granted at once or not at all. */
  timeoutMs?: number;
}

/** Interval locks, and queries to running tasks. */
export class LocksApi {
  constructor(private readonly connection: Connection) {}

  /** By data source: first the holders, then the waiters in their order. */
  list(query: LockQuery = {}): Promise<Page<LockResource>> {
    return this.connection.page('GET', '/tasks/locks', { query });
  }

  /** What one execution holds and waits for. A task may ask this of itself. */
  of(executionId: number): Promise<LockResource[]> {
    return this.connection.json('GET', path`/tasks/executions/${executionId}/locks`);
  }

  /** Takes one more lock on a running execution's data source, and resolves once it is held. */
  async acquire(
    executionId: number,
    { interval, type, timeoutMs = 300_000, ...options }: LockRequest = {},
  ): Promise<LockResource> {
    const deadline = Date.now() + timeoutMs;
    const ask = (): Promise<LockResource> => {
      const timeout = Math.max(deadline - Date.now(), 0) / 1000;
      return this.connection.json('POST', path`/tasks/executions/${executionId}/locks`, {
        body: { interval, type, timeout, wait: WAIT_SECONDS },
        signal: options.signal,
      });
    };
    for (;;) {
      const lock = await this.connection.throughOutages(ask, options);
      if (lock.state !== 'waiting') return lock;
    }
  }

  /**
   * Frees an execution's locks, or one of them, and resolves to those that were freed. A running task
   * may free its own, and an operator those of a lost execution.
   */
  release(executionId: number, { lockId }: { lockId?: number } = {}): Promise<LockResource[]> {
    return this.connection.json('DELETE', path`/tasks/executions/${executionId}/locks`, {
      query: { lockId },
    });
  }

  /** Puts a query to a running task's handler, and resolves to its answer. */
  async query(
    executionId: number,
    query: unknown = {},
    { timeoutMs = 30_000 } = {},
  ): Promise<unknown> {
    const { answer } = await this.connection.json<{ answer: unknown }>(
      'POST',
      path`/tasks/executions/${executionId}/query`,
      { body: { query, timeout: timeoutMs / 1000 } },
    );
    return answer;
  }

  /** For the task itself: says that it has a handler, and waits a while for queries. */
  nextQueries(executionId: number): Promise<TaskQuery[]> {
    return this.connection.json('POST', path`/tasks/executions/${executionId}/query/next`, {
      query: { wait: WAIT_SECONDS },
    });
  }

  answerQuery(executionId: number, queryId: number, answer: TaskAnswer): Promise<void> {
    return this.connection.json('PUT', path`/tasks/executions/${executionId}/query/${queryId}`, {
      body: answer,
    });
  }
}
