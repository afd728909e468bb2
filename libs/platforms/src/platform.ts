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
export interface AttemptSpec extends AttemptId {
  /** Values to mask in the output, the exit message and the outputs. */
  secrets: string[];
  timeoutMs: number | null;
  /** Time between SIGTERM and SIGKILL. */
  stopGraceMs: number;
  /** Output beyond this many bytes keeps its first half and its last half. */
  outputLimit: number;
}

/** A process on the launcher's machine. */
export interface TaskSpec extends AttemptSpec {
  command: string;
  args: string[];
  /** The whole environment. The platform adds only the paths of the exit message and outputs files. */
  env: Record<string, string>;
  user?: TaskUser;
}

/** An app's inputs, kept apart so that `entryPoint` can pass them in any style. */
export interface AppInputs {
  /** It reads `SPRING_APPLICATION_JSON`. */
  isSpring: boolean;
  properties: Record<string, string>;
  /** These, and `secretEnv`, must not appear where the platform shows them to others. */
  secretProperties: Record<string, string>;
  args: string[];
  env: Record<string, string>;
  secretEnv: Record<string, string>;
}

/** An app in a container, on a cluster or on this machine. */
export interface ContainerSpec extends AttemptSpec, AppInputs {
  taskName: string;
  /** Set for a partition worker: the execution whose program it shares. */
  managerId?: number;
  /** As registered, such as `docker:busybox:1` or `maven://…`. */
  uri: string;
  /** The app's file on the launcher's machine, unless it is an image. */
  artifact?: { path: string; kind: 'jar' | 'script' | 'executable' };
  /** Keys as they follow `deployer.<app>.`, in the user's spelling. */
  deployerProperties: Record<string, string>;
  /** A digest that changes with the app's version, its properties or its deployer properties. */
  deployment: string;
}

/** What a platform saw. Whether that is a success, or worth a retry, is the core's business. */
export type TaskExit = {
  at: Date;
  /** The platform's own name for the attempt, such as a Pod's. A failure's reason cites it. */
  externalId?: string;
} & (
  | {
      outcome: 'exited';
      /** At most one of `code` and `signal` is set, and neither only with a `failure`. */
      code: number | null;
      signal: string | null;
      /** Set when the platform signalled the task before it ended by itself. */
      interruptedBy: 'stop' | 'timeout' | null;
      /** A sentence on why the platform failed the task, such as an eviction. It outranks the code. */
      failure?: string;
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

export interface Platform<Spec extends AttemptSpec = TaskSpec> {
  /**
   * Starting an attempt that was already started attaches to it. It resolves once the task runs or
   * has ended, and a rejection is tried again. `stopped` asks to stop a task that is still pending.
   * `isUnfinished` asks the store, for a platform on which another launcher may have run the attempt.
   */
  start(
    spec: Spec,
    stopped?: AbortSignal,
    isUnfinished?: () => Promise<boolean>,
  ): Promise<RunningTask>;
  /**
   * Finds an attempt again after a restart. `claimedAt` is when its start was decided, which tells
   * a start that never happened from one whose record a crash of the host may have taken.
   * `secrets` resolves the values to mask anew, for a platform that keeps none.
   */
  attach(
    attempt: AttemptId,
    claimedAt: Date,
    stopped?: AbortSignal,
    secrets?: () => string[],
  ): Promise<RunningTask | 'never-started'>;
  /** The attempts that have records here and have not been forgotten. */
  attempts(): Promise<AttemptId[]>;
  /** Executions that left files behind, such as a working directory. */
  leftovers(): Promise<number[]>;
  removeLeftovers(executionIds: number[]): Promise<void>;
  /** Removes what it keeps between a task's launches, for the tasks that the store calls abandoned. */
  removeDeployments?(abandonedAmong: (taskNames: string[]) => Promise<string[]>): Promise<void>;
  /** Lets go of the platform. Tasks keep running. */
  close(): Promise<void>;
}
