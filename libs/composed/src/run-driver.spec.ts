// The test plays the launcher, so that it decides exactly when and how each child ends.
import { applyEvent, defineTask, Launches, Planner, stopExecutions } from '@millrace/launch';
import {
  changeCatalog,
  claimExecutions,
  Database,
  findExecutions,
  findWithDescendants,
  lockExecutions,
  readExecutions,
  readGraph,
  saveAppVersions,
} from '@millrace/store';
import { createTestDatabase } from '@millrace/testing';
import { restartRun } from './restart-run.js';
import { RunDriver } from './run-driver.js';

const caller = { name: 'test', mayDefine: true };
const platforms = [
  { name: 'default', type: 'local', maxConcurrentTasks: 10_000, deployerProperties: {} },
];

let database, planner, launches;
let count = 0;
beforeAll(async () => {
  database = await Database.open(await createTestDatabase());
  const resources = { database, settings: { platforms, commonProperties: {} } };
  planner = new Planner(resources);
  launches = new Launches(resources, planner);
  const app = { type: 'task', name: 'work', version: '1', uri: 'file:/work', defaultVersion: true };
  await saveAppVersions(database.pool, [{ ...app, bootVersion: '3' }]);
});
afterAll(() => database.close());

async function launch(text, args = []) {
  const name = `run${++count}`;
  const dsl = text.replace(/(?<!')\b[a-z]\d*\b/g, '$&: work');
  await changeCatalog(database, (tx) =>
    defineTask(tx, { name, dsl, description: '', properties: {} }, { action: 'CREATE', by: null }),
  );
  return runOf((await launches.launch({ request: { name, args }, caller })).executionId);
}

function runOf(id) {
  const newDriver = () => new RunDriver({ database, planner }, id);
  const driver = newDriver();
  const children = async () =>
    (await findWithDescendants(database.pool, [id])).filter((each) => each.id !== id);
  const labelOf = ({ name }) => name.split('-')[1];
  return {
    id,
    newDriver,
    advance: () => driver.advance(),
    launched: async () => (await children()).map(labelOf).sort(),
    parent: async () => (await findExecutions(database.pool, [id]))[0],
    async happens(label, event) {
      await database.atomically((tx) => [lockExecutions(tx), claimExecutions(tx, 'l', platforms)]);
      const child = (await children()).filter((each) => labelOf(each) === label);
      await applyEvent(database.pool, child, () => event);
    },
    async restart(from?) {
      const [execution] = await readExecutions(database.pool, [id]);
      return runOf(await restartRun(database, planner, { execution, caller, from }));
    },
  };
}

const exit = (facts) => ({ type: 'exited', attempt: 1, exit: { at: new Date(), ...facts } });
const exits = (code) => exit({ outcome: 'exited', code, signal: null, outputs: {} });
const vanishes = exit({ outcome: 'unknown', reason: 'Its supervisor died.' });
const lapses = { type: 'lease-lapsed', at: new Date(), host: 'away' };

it('launches each step once, however many drivers act on the same news', async () => {
  const run = await launch('a && <b || c && d> && e');
  const known = [run.newDriver(), run.newDriver()];
  const advanceAll = () => Promise.all([...known, run.newDriver()].map((each) => each.advance()));
  for (const label of 'acbde') {
    await advanceAll();
    await run.happens(label, exits(0));
  }
  expect(await advanceAll()).toEqual(['over', 'over', 'over']);
  expect(await run.launched()).toEqual([...'abcde']);
  expect(await run.parent()).toMatchObject({ state: 'completed', sequence: 3 });
});

it('launches nothing if a stop comes between its read and its write', async () => {
  const run = await launch('a && b');
  await run.advance();
  await run.happens('a', exits(0));
  const stoppingPlanner = {
    plan: (...given) => stopExecutions(database, [run.id], null).then(() => planner.plan(...given)),
  };
  expect(await new RunDriver({ database, planner: stoppingPlanner }, run.id).advance()).toBe(
    'over',
  );
  expect(await run.launched()).toEqual(['a']);
  expect((await run.parent()).state).toBe('stopped');
});

it('reads only the branch that has ended, however wide the split', async () => {
  const run = await launch(`<${Array.from({ length: 1000 }, (_, n) => `b${n}`).join(' || ')}>`);
  await run.advance();
  await run.happens('b7', exits(0));
  const { turn, steps } = await readGraph(database.pool, run.id);
  expect(steps).toHaveLength(1000);
  const news = await readGraph(database.pool, run.id, turn);
  expect(news.steps.map(({ step }) => step.label)).toEqual(['b7']);
});

describe('a lost child', () => {
  it('is waited for while its launcher may return, and then counts with its true result', async () => {
    const run = await launch("a 'FAILED'->b && c");
    await run.advance();
    await run.happens('a', lapses);
    expect(await run.advance()).toBeNull();
    expect(await run.launched()).toEqual(['a']);
    await run.happens('a', exits(0));
    await run.advance();
    expect(await run.launched()).toEqual(['a', 'c']);
  });

  it('fails the run, by no transition, once its result is known to be gone', async () => {
    const run = await launch("a '*'->b");
    await run.advance();
    await run.happens('a', vanishes);
    expect(await run.advance()).toBe('over');
    expect(await run.launched()).toEqual(['a']);
    expect(await run.parent()).toMatchObject({
      state: 'failed',
      reason: expect.stringMatching(/step "a" is unknown.*Its supervisor died/),
    });
  });

  it('is not waited for beyond max-wait-time', async () => {
    const run = await launch("a '*'->b", ['--max-wait-time=1h']);
    expect(await run.advance()).toBeGreaterThan(3_000_000);
    await run.happens('a', lapses);
    await database.pool.query(
      `UPDATE millrace.graph_step SET launched_at = now() - interval '2h', deadline = now() WHERE run_id = $1`,
      [run.id],
    );
    expect(await run.advance()).toBe('over');
    expect((await run.parent()).reason).toMatch(/unknown.*max-wait-time/);
  });

  async function stoppedWhileLost() {
    const run = await launch('a && b');
    await run.advance();
    await run.happens('a', lapses);
    await stopExecutions(database, [run.id], null);
    expect(await run.advance()).toBe('over');
    return run;
  }

  it('runs again only when a restart names it', async () => {
    const run = await stoppedWhileLost();
    await expect(run.restart()).rejects.toThrow('may still be running');
    const again = await run.restart('a');
    await again.advance();
    expect(await again.launched()).toEqual(['a']);
  });

  it('is not run again if it turns out to have completed', async () => {
    const run = await stoppedWhileLost();
    await run.happens('a', exits(0));
    const again = await run.restart();
    await again.advance();
    expect(await again.launched()).toEqual(['b']);
  });
});
