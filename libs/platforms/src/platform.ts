import type { Observable } from 'rxjs';

/** One start of one execution. An attempt never starts twice. */
export interface AttemptId {
  executionId: number;
  attempt: number;
}

/** Another user to run a local task as. Only root can. */
export interface TaskUser {
  uid: number;
  gid: number;
  /** The program's path, if it is in the download cache, which that user cannot read. */
  download?: string;
}

/** A resolved launch. It holds secret values, so it is never stored or logged. */
export interface TaskSpec extends AttemptId {
  command: string;
  args: string[];
  /** The whole environment. The platform adds only the paths of the exit message and outputs files. */
  env: Record<string, string>;
  /** Values to mask in the output, the exit message and the outputs. */
  secrets: string[];
  user?: TaskUser;
  timeoutMs: number | null;
  /** Time between SIGTERM and SIGKILL. */
  stopGraceMs: number;
  /** Output beyond this many bytes keeps its first half and its last half. */
  outputLimit: number;
}

/** What a platform saw. Whether that is a success, or worth a retry, is the core's business. */
export type TaskExit = { at: Date } & (
  | {
      outcome: 'exited';
      /** Exactly one of `code` and `signal` is set. */
      code: number | null;
      signal: string | null;
      /** Set when the platform signalled the task before it ended by itself. */
      interruptedBy: 'stop' | 'timeout' | null;
      exitMessage: string | null;
      outputs: Record<string, string>;
      /** Why the exit message or outputs that the task wrote could not be taken. */
      resultProblem: string | null;
    }
  | { outcome: 'not-started'; reason: string }
  /** The task is gone, and how it ended cannot be learnt. */
  | { outcome: 'unknown'; reason: string }
);

export interface OutputChunk {
  /** Offset of the first byte in everything the task wrote, counting dropped bytes. */
  offset: number;
  bytes: Buffer;
}

export interface RunningTask {
  /** Null when the program could not be started; `exited` then says why. */
  readonly startedAt: Date | null;
  /** Never rejects. It settles only when no process of the task is left and all output is readable. */
  readonly exited: Promise<TaskExit>;
  /** Emits, at most ten times a second, when there is more output. It completes on exit. */
  readonly outputGrew: Observable<void>;
  /** The kept output at or after an offset, in order. A gap between chunks was dropped by the cap. */
  readOutput(fromOffset: number): OutputChunk[];
  /** Asks the task to stop. Repeating it is harmless. */
  stop(): void;
  /** Drops the attempt's records, once its result is safe in the store. */
  forget(): void;
}

export interface Platform {
  /** Starting an attempt that was already started attaches to it. */
  start(spec: TaskSpec): Promise<RunningTask>;
  /**
   * Finds an attempt again after a restart. `claimedAt` is when its start was decided, which tells
   * a start that never happened from one whose record a crash of the host may have taken.
   */
  attach(attempt: AttemptId, claimedAt: Date): Promise<RunningTask | 'never-started'>;
  /** The attempts that have records here and have not been forgotten. */
  attempts(): Promise<AttemptId[]>;
  /** Executions that left files behind, such as a working directory. */
  leftovers(): Promise<number[]>;
  removeLeftovers(executionIds: number[]): Promise<void>;
  /** Lets go of the platform. Tasks keep running. */
  close(): Promise<void>;
}
