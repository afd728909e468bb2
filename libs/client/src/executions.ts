import {
  type ExecutionResource,
  type ExecutionState,
  isFinal,
  type LaunchReceipt,
  type LaunchRequest,
  type Page,
  type RunProgressResource,
  type ThinExecutionResource,
} from '@millrace/contracts';
import { type Connection, type PageOptions, path, type WaitOptions } from './connection.js';

/** Shorter than the idle limits of common proxies. */
const POLL_SECONDS = 50;

export interface ExecutionQuery extends PageOptions {
  name?: string;
  state?: ExecutionState | ExecutionState[];
  /** Bounds on the start time. */
  fromDate?: Date | string;
  toDate?: Date | string;
  parentExecutionId?: number;
  taskId?: string;
  correlationId?: string;
}

export interface CleanUpSelection {
  name?: string;
  /** Only those that ended before midnight this many days ago. */
  days?: number;
}

export interface LogOptions extends WaitOptions {
  /** Goes on until the execution ends. */
  follow?: boolean;
  /** Without it, all attempts in turn. */
  attempt?: number;
}

export interface RestartOptions extends Pick<LaunchRequest, 'whenFull'> {
  /** In a composed task: also run this step again, and all that follows it. */
  from?: string;
}

export class ExecutionsApi {
  constructor(private readonly connection: Connection) {}

  /** The newest come first. */
  list(query: ExecutionQuery = {}): Promise<Page<ExecutionResource>> {
    return this.connection.page('GET', '/tasks/executions', { query });
  }

  /** Without arguments and properties, which makes it smaller and faster. */
  listThin(query: ExecutionQuery = {}): Promise<Page<ThinExecutionResource>> {
    return this.connection.page('GET', '/tasks/thinexecutions', { query });
  }

  get(id: number): Promise<ExecutionResource> {
    return this.connection.json('GET', path`/tasks/executions/${id}`);
  }

  getByExternalId(externalId: string): Promise<ExecutionResource> {
    return this.connection.json('GET', path`/tasks/executions/external/${externalId}`);
  }

  /** Resolves when the execution is final, whether it succeeded or not. */
  async wait(id: number, options: WaitOptions = {}): Promise<ExecutionResource> {
    const request = { query: { wait: POLL_SECONDS }, signal: options.signal };
    const read = (): Promise<ExecutionResource> =>
      this.connection.json('GET', path`/tasks/executions/${id}`, request);
    for (;;) {
      const execution = await this.connection.throughOutages(read, options);
      if (isFinal(execution.state)) return execution;
    }
  }

  /** The output as the task wrote it, in pieces. */
  async *output(
    id: number,
    { follow, attempt, ...options }: LogOptions = {},
  ): AsyncGenerator<Uint8Array> {
    for (let cursor: string | undefined; ;) {
      const request = {
        query: { cursor, attempt, wait: follow ? POLL_SECONDS : 0 },
        signal: options.signal,
      };
      const read = (): ReturnType<Connection['send']> =>
        this.connection.send('GET', path`/tasks/executions/${id}/log`, request);
      const { bytes, header } = await (follow
        ? this.connection.throughOutages(read, options)
        : read());
      if (bytes.length > 0) yield bytes;
      else if (!follow || header('Millrace-Done') === 'true') return;
      cursor = header('Millrace-Cursor') ?? undefined;
    }
  }

  /** The output as one text. */
  async log(id: number, options: LogOptions = {}): Promise<string> {
    const decoder = new TextDecoder();
    let text = '';
    for await (const bytes of this.output(id, options))
      text += decoder.decode(bytes, { stream: true });
    return text + decoder.decode();
  }

  /** Resolves once the request is recorded. The task then has its grace period to end. */
  stop(ids: number | number[]): Promise<void> {
    return this.connection.json('POST', path`/tasks/executions/${ids}`);
  }

  /** Launches again with the same version, properties and arguments. */
  relaunch(
    id: number,
    options: Omit<LaunchRequest, 'name' | 'args' | 'deploymentProps'> = {},
  ): Promise<LaunchReceipt> {
    return this.connection.json('POST', path`/tasks/executions/${id}/relaunch`, { body: options });
  }

  /** Goes on with a composed task or a batch job, and runs only what did not complete. */
  restart(id: number, options: RestartOptions = {}): Promise<LaunchReceipt> {
    return this.connection.json('POST', path`/tasks/executions/${id}/restart`, { body: options });
  }

  /** Where each step of a composed task's execution stands. With `onOutage`, it outlasts outages. */
  steps(id: number, options: WaitOptions = {}): Promise<RunProgressResource> {
    const read = (): Promise<RunProgressResource> =>
      this.connection.json('GET', path`/tasks/executions/${id}/steps`, { signal: options.signal });
    return options.onOutage ? this.connection.throughOutages(read, options) : read();
  }

  /** Frees working directories. `removeData` also removes the executions, their logs and their jobs. */
  async cleanUp(which: number[] | CleanUpSelection, { removeData = false } = {}): Promise<void> {
    const action = removeData ? 'CLEANUP,REMOVE_DATA' : 'CLEANUP';
    if (!Array.isArray(which))
      await this.connection.json('DELETE', '/tasks/executions', { query: { ...which, action } });
    // With no ids, the path would name all executions.
    else if (which.length > 0)
      await this.connection.json('DELETE', path`/tasks/executions/${which}`, { query: { action } });
  }

  async countFinished(selection: CleanUpSelection = {}): Promise<number> {
    const query = { ...selection, completed: true };
    return (
      await this.connection.json<{ totalExecutions: number }>('GET', '/tasks/info/executions', {
        query,
      })
    ).totalExecutions;
  }
}
