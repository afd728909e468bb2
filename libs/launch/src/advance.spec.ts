import { isFinal } from '@millrace/contracts';
import * as fc from 'fast-check';
import { advance, transitionOf } from './advance.js';

const at = new Date(1_000_000);
const claimed = {
  id: 1,
  state: 'starting',
  sequence: 2,
  attempt: 1,
  launcherId: 'a',
  stopRequested: false,
  notBefore: null,
  startedAt: null,
  endedAt: null,
  exitCode: null,
  signal: null,
  exitMessage: null,
  reason: null,
  outputs: null,
  revocation: null,
  restarts: 0,
  pinnedTo: null,
};
const exit = (facts = {}) => ({
  outcome: 'exited',
  at,
  code: 0,
  signal: null,
  interruptedBy: null,
  exitMessage: null,
  outputs: {},
  resultProblem: null,
  ...facts,
});
const exited = (facts, attempt = 1) => ({ type: 'exited', attempt, exit: exit(facts) });
const started = { type: 'started', attempt: 1, at };
const lapsed = { type: 'lease-lapsed', at, host: 'east' };
const stop = { type: 'stop-requested', at };
const after = (...events) => events.reduce(advance, claimed);
const withRetries = (run, retries) => ({
  ...run,
  plan: { kind: 'process', policy: { retries, retryBackoffMs: 1000 } },
});

describe('an execution', () => {
  it('is corrected to its true result when its lost launcher returns', () => {
    expect(after(started, lapsed)).toMatchObject({ state: 'lost', exitCode: null });
    expect(after(started, lapsed, started)).toMatchObject({
      state: 'running',
      endedAt: null,
      reason: null,
    });
    expect(after(started, lapsed, exited())).toMatchObject({
      state: 'completed',
      exitCode: 0,
      reason: null,
    });
  });

  it('stays lost once its platform has said that the result is gone', () => {
    const unknown = {
      type: 'exited',
      attempt: 1,
      exit: { outcome: 'unknown', at, reason: 'gone' },
    };
    expect(after(started, unknown, started, exited())).toMatchObject({
      state: 'lost',
      reason: 'gone',
    });
  });

  it('keeps the result of a task that had ended before the stop reached it', () => {
    expect(after(started, stop, exited()).state).toBe('completed');
  });

  it('fails when its outputs could not be taken', () => {
    expect(after(started, exited({ resultProblem: 'Bad line 2.' }))).toMatchObject({
      state: 'failed',
      exitCode: 1,
      reason: 'Bad line 2.',
    });
  });

  it('waits twice as long before each retry, up to an hour', () => {
    const waitAfter = (attempt) =>
      transitionOf(withRetries({ ...claimed, attempt }, 100), [exited({ code: 1 }, attempt)])
        .steps[0].notBefore - at;
    expect([1, 2, 3, 50].map(waitAfter)).toEqual([1000, 2000, 4000, 3_600_000]);
  });

  it('is not retried while it is lost, nor after a stop was asked for', () => {
    expect(transitionOf(withRetries(claimed, 3), [lapsed]).steps).toMatchObject([
      { state: 'lost' },
    ]);
    expect(
      transitionOf(withRetries(claimed, 3), [stop, exited({ code: 1 })]).steps.at(-1).state,
    ).toBe('failed');
  });
});

describe('after any events, in any order', () => {
  const attempt = fc.integer({ min: 1, max: 2 });
  const anyExit = fc.oneof(
    fc
      .record({
        code: fc.constantFrom(0, 1, 255),
        interruptedBy: fc.constantFrom(null, 'stop', 'timeout'),
      })
      .map(exit),
    fc.constant(exit({ code: null, signal: 'SIGKILL' })),
    fc.record({
      outcome: fc.constantFrom('not-started', 'unknown'),
      at: fc.constant(at),
      reason: fc.constant('why'),
    }),
  );
  const events = fc.array(
    fc.oneof(
      attempt.map((each) => ({ ...started, attempt: each })),
      fc.record({ type: fc.constant('exited'), attempt, exit: anyExit }),
      fc.constantFrom(stop, lapsed),
    ),
    { maxLength: 8 },
  );
  const holds = (check) => fc.assert(fc.property(events, check), { seed: 2027, numRuns: 2000 });

  it('only a completed execution has exit code 0, and any other end has a reason', () =>
    holds((all) => {
      const run = after(...all);
      expect(run.exitCode === 0).toBe(run.state === 'completed');
      expect(run.reason !== null).toBe(isFinal(run.state) && run.state !== 'completed');
    }));

  it('repeating an event changes nothing', () =>
    holds((all) =>
      expect(after(...all.flatMap((event) => [event, event]))).toEqual(after(...all)),
    ));

  it('a known result never changes', () =>
    holds((all) => {
      const ended = after(started, exited({ code: 3 }));
      expect(all.reduce(advance, ended)).toBe(ended);
    }));

  it('events are numbered without gap or repeat', () =>
    holds((all) => {
      const sequences = (transitionOf(withRetries(claimed, 1), all)?.steps ?? [])
        .map(({ sequence }) => sequence)
        .filter((sequence) => sequence > claimed.sequence);
      expect(sequences).toEqual(sequences.map((_, index) => claimed.sequence + index + 1));
    }));
});

describe('an interrupted attempt', () => {
  const sequel = (run, policy, facts) =>
    transitionOf(
      {
        ...claimed,
        ...run,
        plan: { kind: 'process', policy: { retries: 0, retryBackoffMs: 1000, ...policy } },
      },
      [exited(facts)],
    ).steps.at(-1);
  const stopped = { interruptedBy: 'stop' };
  const gone = { outcome: 'unknown', reason: 'The host restarted.' };
  const revoked = { revocation: 'Execution 2 revoked its lock' };

  it.each([
    ['revoked', revoked, {}, stopped, { state: 'queued', pinnedTo: null, revocation: null }],
    ['revoked just as it finished', revoked, {}, {}, { state: 'completed' }],
    [
      'revoked, and stopped by a user',
      { ...revoked, stopRequested: true },
      {},
      stopped,
      { state: 'stopped' },
    ],
    ['drained', {}, { canRestore: true }, stopped, { state: 'queued', pinnedTo: 'a', restarts: 1 }],
    ['gone with its host', {}, { canRestore: true }, gone, { state: 'queued', pinnedTo: 'a' }],
    ['gone, and unable to restore', {}, {}, gone, { state: 'lost' }],
    ['timed out', {}, { canRestore: true }, { interruptedBy: 'timeout' }, { state: 'failed' }],
  ])('that was %s', (_, run, policy, facts, expected) =>
    expect(sequel(run, policy, facts)).toMatchObject(expected),
  );

  it('uses up none of the retries', () => {
    const restarted = withRetries({ ...claimed, attempt: 3, restarts: 2 }, 1);
    expect(transitionOf(restarted, [exited({ code: 1 }, 3)]).steps).toMatchObject([
      { state: 'queued', attempt: 4 },
    ]);
  });
});
