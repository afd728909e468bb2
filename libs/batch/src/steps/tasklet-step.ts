import { BEFORE_CHUNK, AFTER_CHUNK } from './item-events.js';
import type { Step, StepOptions, StepScope } from './step.js';

/** A tasklet returns this to have its context saved and to be called again. */
export const CONTINUE = Symbol.for('millrace.batch.continue');

export interface TaskletStepOptions extends StepOptions {
  run(step: StepScope): unknown;
}

/** A step that is one function. */
export function taskletStep({ run: tasklet, ...options }: TaskletStepOptions): Step {
  return {
    ...options,
    type: 'Tasklet Step',
    async execute(run) {
      const { recorder } = run.job;
      for (;;) {
        run.scope.signal.throwIfAborted();
        recorder.event('chunk', BEFORE_CHUNK);
        let result: unknown;
        try {
          result = await tasklet(run.scope);
        } catch (error) {
          run.counts.rollbackCount++;
          throw error;
        }
        run.counts.commitCount++;
        recorder.event('chunk', AFTER_CHUNK);
        if (result !== CONTINUE) return;
        run.record(run.snapshot());
        await recorder.save();
      }
    },
  };
}
