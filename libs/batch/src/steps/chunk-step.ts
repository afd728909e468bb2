import { requireWholeNumber } from '../errors.js';
import { adoptCheckpoint, READER_POSITION, SCAN_OFFSET, WRITER_POSITION } from './checkpoints.js';
import type { ChunkStepOptions } from './chunk-options.js';
import { ChunkSink, type Transaction } from './chunk-sink.js';
import { ChunkSource } from './chunk-source.js';
import { Faults } from './faults.js';
import { itemEventListeners } from './item-events.js';
import type { OpenWriter } from './items.js';
import type { StepRun } from './step-run.js';
import type { Step } from './step.js';

/** A step that reads items, processes them, and writes them a chunk at a time. */
export function chunkStep<In, Out = In>(options: ChunkStepOptions<In, Out>): Step {
  const { reader, process, writer, chunkSize = 1000, skip, retry, ...common } = options;
  requireWholeNumber('The chunk size', chunkSize, 1);
  if (skip) requireWholeNumber('The skip limit', skip.limit, 0);
  if (retry) requireWholeNumber('The number of attempts', retry.attempts, 1);
  return {
    ...common,
    type: 'Chunk Oriented Step',
    async execute(run) {
      const { scope, job } = run;
      const output = await openWriter<Out>(writer, run);
      const input = await reader.open(scope.context[READER_POSITION] ?? undefined, scope);
      run.defer(async () => input.close?.());

      const listeners = [
        ...(options.listeners ?? []),
        ...itemEventListeners<In, Out>(job.recorder),
      ];
      // Code that watches chunks, or writes them, expects one to end before the next begins.
      const overlaps = typeof writer !== 'function' && listeners.every(watchesOnlySteps);
      const faults = new Faults({ skip, retry }, scope.signal);
      const source = new ChunkSource(input, { process, chunkSize }, listeners, faults, run);
      const sink = new ChunkSink(output, listeners, faults, run, overlaps);
      try {
        await source.discard(Number(scope.context[SCAN_OFFSET] ?? 0));
        await pump(source, sink, overlaps, scope.signal);
        // This save also proves that no successor has taken over, before the result is published.
        await job.recorder.save();
        await output.finish?.();
      } catch (error) {
        run.restore(run.execution.context);
        throw error;
      }
      for (const key of [READER_POSITION, WRITER_POSITION, SCAN_OFFSET]) {
        scope.context[key] = run.execution.context[key];
      }
    },
  };
}

function watchesOnlySteps(listener: object): boolean {
  const hooks = ['Chunk', 'Read', 'Process', 'Write'].flatMap((subject) => [
    `before${subject}`,
    `after${subject}`,
    `on${subject}Error`,
  ]);
  return ![...hooks, 'onSkip'].some((hook) => hook in listener);
}

async function openWriter<Out>(
  writer: ChunkStepOptions<unknown, Out>['writer'],
  run: StepRun,
): Promise<OpenWriter<Out>> {
  const { scope: step, lineage } = run;
  const output: OpenWriter<Out> =
    typeof writer === 'function'
      ? { stage: (items) => async () => void (items.length > 0 && (await writer(items, step))) }
      : await writer.open({ step, lineage, position: step.context[WRITER_POSITION] });
  run.defer(async () => output.close?.(run.execution.status === 'COMPLETED'));
  if (output.checkpoint !== undefined) adoptCheckpoint(run, output.checkpoint);
  step.context[WRITER_POSITION] = output.position?.();
  run.record(run.snapshot());
  // A process that was frozen before it opened its writer learns here that it has been replaced.
  await run.job.recorder.save();
  await output.begin?.();
  return output;
}

async function pump<In, Out>(
  source: ChunkSource<In, Out>,
  sink: ChunkSink<In, Out>,
  overlaps: boolean,
  stop: AbortSignal,
): Promise<void> {
  const prepare = async (): Promise<Transaction<Out>> => {
    const transaction = sink.stage(await source.next());
    if (!stop.aborted) sink.queue(transaction);
    return transaction;
  };
  let ahead: Promise<Transaction<Out>> | undefined;
  try {
    for (;;) {
      // A chunk that is already with the writer will commit, so it has to be counted first.
      if (stop.aborted && !(await ahead)?.queued) stop.throwIfAborted();
      const transaction = await (ahead ?? prepare());
      const { last, failure } = transaction.chunk;
      const written = sink.write(transaction);
      ahead = overlaps && source.isSelfContained && !last && !failure ? prepare() : undefined;
      await written;
      if (!ahead) await sink.saving;
      if (last) return;
    }
  } finally {
    // Nothing may still be reading or processing when the step ends.
    await ahead;
  }
}
