import type { ExecutionContext, SkippedItem, StepCounts } from '@millrace/batch-store';
import { MillraceError } from '@millrace/contracts';
import type { StepRun } from './step-run.js';

/** The keys of a chunk step's context that say where to resume. */
export const READER_POSITION = 'batch.reader';
export const WRITER_POSITION = 'batch.writer';
/** How many records after the reader's position were already written one by one. */
export const SCAN_OFFSET = 'batch.offset';

/** All that the store would have been told of a commit, had the process lived to tell it. */
export interface Checkpoint {
  stepExecutionId: number;
  counts: StepCounts;
  context: ExecutionContext;
  skipped: SkippedItem[];
}

/** Lets the checkpoint that a writer committed with its data outrank the store's. */
export function adoptCheckpoint(run: StepRun, text: string | null): void {
  if (text === null) {
    if (!(READER_POSITION in run.scope.context)) return;
    throw new MillraceError('CHECKPOINT_MISSING', {
      kind: 'conflict',
      message: `Step "${run.scope.name}" has written rows before, but its target holds no checkpoint of them.`,
      remedy:
        'Restart against the same database, or abandon this execution and start a new instance.',
    });
  }
  const { stepExecutionId: id, counts, context, skipped } = JSON.parse(text) as Checkpoint;
  run.restore(context);
  const recorded = run.job.earlierSteps.find((step) => step.id === id);
  if (recorded && recorded.commitCount < counts.commitCount) {
    run.job.recorder.step({ id, ...counts, context });
    run.job.recorder.skipped(skipped);
  }
}
