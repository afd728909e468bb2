import { ReplaySubject } from 'rxjs';
import type { OutputChunk, RunningTask, TaskExit } from '../platform.js';
import { readOutput } from './output-files.js';
import type { Command, OutputExtent, TaskState } from './protocol.js';

/** The launcher's view of an attempt, kept up to date by the supervisor's messages. */
export class LocalTask implements RunningTask {
  readonly startedAt: Date | null;
  readonly exited: Promise<TaskExit>;
  // Replayed, so that a late subscriber still learns of output that is already there.
  readonly outputGrew = new ReplaySubject<void>(1);
  stopRequested = false;
  private output: OutputExtent = { size: 0, limit: 0 };
  private settle!: (exit: TaskExit) => void;

  constructor(
    startedAt: number | null,
    private readonly outputPrefix: string,
    private readonly tell: (type: Command['type']) => void,
  ) {
    this.startedAt = startedAt === null ? null : new Date(startedAt);
    this.exited = new Promise((resolve) => (this.settle = resolve));
  }

  update({ output, ending }: TaskState): void {
    const grew = output.size > this.output.size;
    if (grew || output.lost) this.output = output;
    if (ending) {
      this.settle({ ...ending, at: new Date(ending.at) });
      this.outputGrew.complete();
    } else if (grew) {
      this.outputGrew.next();
    }
  }

  readOutput(fromOffset: number): OutputChunk[] {
    return readOutput(this.outputPrefix, this.output, fromOffset);
  }

  stop(): void {
    this.stopRequested = true;
    this.tell('stop');
  }

  forget(): void {
    this.tell('forget');
  }
}
