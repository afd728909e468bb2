import * as fc from 'fast-check';
import { Model } from './fixtures/model.js';

const mostly = (usual, ...others) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: 3 }, fc.constantFrom(...others));
const lock = fc
  .record({
    dataSource: mostly('x', 'y'),
    start: fc.nat(7),
    length: fc.constantFrom(1, 1, 2, 4, 9),
    type: mostly('exclusive', 'shared'),
  })
  .map(({ length, ...rest }) => ({ ...rest, end: rest.start + length }));
const task = fc.record({
  lock: fc.option(lock),
  group: mostly(null, 'g', 'h'),
  priority: mostly(0, 1, 2),
  graph: mostly(false, true),
  slots: mostly(1, 2, 3),
  availabilityGroup: mostly(null, 'replicas'),
  labels: mostly([], ['big']),
});
const step = fc.record({
  action: fc.constantFrom('launch', 'launch', 'child', 'take', 'take', 'release', 'end', 'kill'),
  pick: fc.nat(),
  launcher: fc.constantFrom('a', 'b', 'c'),
  task,
  lock,
});

function play(model, { action, pick, launcher, task, lock }) {
  const one = (some, act) => some.length > 0 && act(some[pick % some.length]);
  const graphs = model.alive.filter(({ graph }) => graph);
  if (action === 'launch') model.launch(task);
  if (action === 'child') one(graphs, (parent) => model.launch(task, parent));
  if (action === 'take') one(model.running, (chosen) => model.take(chosen, lock));
  if (action === 'release') one(model.running, (chosen) => model.releaseOwn(chosen));
  if (action === 'kill') one(model.alive, (chosen) => model.exit(chosen, { killed: true }));
  if (action === 'end')
    one(
      model.alive.filter((each) => model.canEnd(each)),
      (chosen) => model.exit(chosen),
    );
  model.turn(launcher);
}

/** Lets every task end by itself. Returns false if some never can. */
function runOut(model) {
  for (let rounds = 0; model.alive.length > 0; rounds++) {
    for (const launcher of 'abc') model.turn(launcher, { sweep: launcher === 'a' });
    expect(model.faults()).toEqual([]);
    const ending = model.alive.find((each) => model.canEnd(each));
    if (ending) model.exit(ending);
    else if (model.running.length > 0 && !giveUpOnQueuedHolder(model)) return false;
    if (rounds > 500) return false;
  }
  return true;
}

/** Slots are no part of a cycle of locks: a request whose lock's holder has no slot runs into its timeout. */
function giveUpOnQueuedHolder(model) {
  const lacksSlot = model.alive.some(
    ({ id, state }) =>
      state === 'queued' && model.locks.every((row) => row.executionId !== id || row.version),
  );
  if (lacksSlot) model.releaseOwn(model.running.find((each) => !model.canEnd(each)));
  return lacksSlot;
}

it('never has conflicting holders or a crowded launcher, keeps the order, and lets everything end', async () => {
  const seen = new Set();
  await fc.assert(
    fc.property(fc.array(step, { minLength: 1, maxLength: 70, size: 'max' }), (steps) => {
      const model = new Model();
      for (const each of steps) {
        play(model, each);
        expect(model.faults()).toEqual([]);
      }
      expect(runOut(model)).toBe(true);
      expect(model.locks).toEqual([]);
      for (const kind of model.seen) seen.add(kind);
    }),
    { seed: 8, numRuns: Number(process.env.MODEL_RUNS ?? 400) },
  );
  expect(seen).toEqual(new Set(['new lock', 'joined', 'revoked', 'deadlock', 'astride']));
});

it("serves a waiter although its rival's group keeps sending members", () => {
  const model = new Model();
  const needs = { priority: 0, slots: 1, availabilityGroup: null, labels: [] };
  const whole = { ...needs, lock: { dataSource: 'x', start: 0, end: 9, type: 'exclusive' } };
  model.launch({ ...whole, group: 'g' });
  model.launch(whole);
  for (let members = 0; members < 2; members++) {
    model.launch({ ...whole, group: 'g' });
    model.turn('c');
    model.exit(model.running[0]);
  }
  model.turn('c');
  expect(model.running).toMatchObject([{ id: 2 }]);
});
