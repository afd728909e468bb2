import assert from 'node:assert/strict';
import { compileFlow, parseTask, route, type StepEnd, type StepOutcome } from '@millrace/dsl';

interface ComposedRunCase {
  dsl: string;
  outcomes: Record<string, StepEnd>;
  ran: string[];
  order: [string, string][];
  jobStatus: string;
}

/** Plays the run twice: the oldest running step always ends first, then the newest. */
export function checkComposedRun(recorded: ComposedRunCase): void {
  play(recorded, (running) => running.shift());
  play(recorded, (running) => running.pop());
}

function play(
  recorded: ComposedRunCase,
  takeNext: (running: string[]) => string | undefined,
): void {
  const flow = compileFlow(parseTask('run', recorded.dsl));
  const outcomes = new Map<string, StepOutcome>();
  const running: string[] = [];
  const ran: string[] = [];
  for (;;) {
    const { start, result } = route(flow, outcomes);
    for (const label of start) {
      for (const [earlier] of recorded.order.filter(([, later]) => later === label)) {
        assert.equal(
          typeof outcomes.get(earlier),
          'object',
          `${label} began before ${earlier} ended`,
        );
      }
      outcomes.set(label, 'running');
      running.push(label);
      ran.push(label);
    }
    const ended = takeNext(running);
    if (ended === undefined) {
      assert.deepEqual(ran.toSorted(), recorded.ran.toSorted());
      assert.equal(result?.status, recorded.jobStatus);
      return;
    }
    const end = recorded.outcomes[ended];
    assert(end, `${ended} ran, but the case gives no outcome for it`);
    outcomes.set(ended, end);
  }
}
