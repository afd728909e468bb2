import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { deployerProperties } from '@millrace/task';
import { eventually, TestServer } from '@millrace/testing';
import { GATED, launchGated } from './data-aware-fixtures/gated.js';
import { linesOf, reaches } from './fixtures/observe.js';

const JANUARY = '2027-01-01/P1M';
const TASK_LIBRARY = pathToFileURL(resolve('dist/task.js')).href;

let server, client;
beforeAll(async () => {
  server = await TestServer.start({ args: ['--max-concurrent-tasks', '4'] });
  client = server.client;
  await server.script('gated', GATED);
});
afterAll(() => server.stop());

const launch = (policy, request) => launchGated(server, policy, request);
const stepsOf = async ({ id }) =>
  (await client.executions.list({ parentExecutionId: id, sort: 'TASK_EXECUTION_ID,asc' })).items;

describe('an interval lock', () => {
  it('keeps out what overlaps, without a slot and saying why, and lets in what touches', async () => {
    const january = await launch({ dataSource: 'sales', interval: JANUARY });
    await january.runs();
    const overlapping = await launch({ dataSource: 'sales', interval: 'P2D/2027-01-02' });
    const february = await launch({ dataSource: 'sales', interval: '2027-02-01/2027-03-01' });
    await february.runs();

    expect(await overlapping.waitsFor(january)).toMatchObject({
      dataSource: 'sales',
      interval: '2026-12-31T00:00:00Z/2027-01-02T00:00:00Z',
      reason: expect.stringContaining(`execution ${january.id} holds one that overlaps`),
    });
    expect(await client.tasks.load()).toMatchObject([
      { runningExecutionCount: 2, queuedExecutionCount: 1 },
    ]);
    const [locks, status] = await Promise.all([
      server.cli('lock', 'list', 'sales'),
      server.cli('task', 'execution', 'status', `${overlapping.id}`),
    ]);
    expect(locks.stdout).toMatch(new RegExp(`held +│ ${january.id} gated`));
    expect(locks.stdout).toMatch(
      new RegExp(`waiting +│ ${overlapping.id} gated.*│ ${january.id} `),
    );
    expect(status.stdout).toContain('Waiting for an exclusive lock on "sales"');

    await Promise.all([january, february, overlapping].map((each) => each.finish()));
    expect(overlapping.versions()[0]).toBeGreaterThan(january.versions()[0]);
    expect((await client.locks.list()).total).toBe(0);
  });

  it('is shared by readers, who do not pass a waiting writer', async () => {
    const reader = { dataSource: 'books', lockType: 'shared' };
    const readers = [await launch(reader), await launch(reader)];
    await Promise.all(readers.map((each) => each.runs()));
    const writer = await launch({ dataSource: 'books', interval: JANUARY });
    const late = await launch(reader);
    expect((await late.waitsFor(writer)).reason).toContain('is ahead in the queue');

    await client.executions.stop(writer.id);
    await late.runs();
    await Promise.all([...readers, late].map((each) => each.finish()));
  });

  it('is shared by a group, until its last member has gone', async () => {
    const member = { dataSource: 'shards', interval: JANUARY, groupId: 'reindex' };
    const first = await launch(member);
    await first.runs();
    const stranger = await launch({ dataSource: 'shards' });
    const second = await launch(member);
    await second.runs();
    await first.finish();
    await stranger.waitsFor(second);
    await Promise.all([second.finish(), stranger.finish()]);
    expect(second.versions()).toEqual(first.versions());
  });

  it('is revoked by a higher priority, whose victim runs again afterwards', async () => {
    const low = await launch({ dataSource: 'hot' });
    await eventually(() => expect(low.versions()).toHaveLength(1));
    const high = await launch({ dataSource: 'hot', interval: JANUARY, priority: 5 });
    await high.runs();
    expect((await low.waitsFor(high)).attempts).toMatchObject([
      {
        state: 'stopped',
        reason: expect.stringContaining(`Execution ${high.id} (priority 5) revoked`),
      },
      { attempt: 2 },
    ]);
    await Promise.all([high.finish(), low.finish()]);
    expect(low.versions()[1]).toBeGreaterThan(high.versions()[0]);
  });

  it('passes its slot to a waiter of higher priority before a plain task that came earlier', async () => {
    const holder = await launch({ dataSource: 'next', priority: 3, requiredCapacity: 4 });
    await holder.runs();
    const plain = await launch();
    const waiter = await launch({ dataSource: 'next', priority: 3, requiredCapacity: 4 });
    await holder.finish();
    await waiter.runs();
    expect((await plain.get()).state).toBe('queued');
    await Promise.all([waiter.finish(), plain.finish()]);
  });

  it("takes its interval from a schedule's logical time", async () => {
    await client.schedules.create({
      scheduleName: 'yearly',
      taskDefinitionName: 'gated',
      expression: '0 0 1 1 *',
      arguments: [server.file('open', '')],
      properties: deployerProperties('gated', {
        dataSource: 'yearly',
        interval: '${schedule.previous-time}/${schedule.time}',
      }),
    });
    await client.schedules.backfill('yearly', { from: '2020-06-01', to: '2021-06-01' });
    await eventually(async () =>
      expect(
        (await client.executions.list({ correlationId: 'schedule:yearly' })).items,
      ).toMatchObject([
        { state: 'completed', interval: '2020-01-01T00:00:00Z/2021-01-01T00:00:00Z' },
      ]),
    );
  });

  it.each([
    [{ interval: JANUARY }, /locks nothing without a "data-source"/],
    [{ dataSource: 'x', interval: 'January' }, /not an ISO 8601 interval/],
    [{ dataSource: 'x', interval: '${schedule.date}/P1D' }, /which this launch does not have/],
    [{ dataSource: 'x', lockType: 'append' }, /"lock-type" is "append"/],
  ])('refuses %j', (policy, message) => expect(launch(policy)).rejects.toThrow(message));
});

describe('a composed task', () => {
  beforeAll(() => client.tasks.create({ name: 'pair', definition: '<a: gated || b: gated>' }));
  const launchPair = (policy, steps = {}) => {
    const gate = `${server.folder}/pair-${policy.dataSource}`;
    const deploymentProps = { ...deployerProperties('pair', policy), ...steps };
    return launch(
      {},
      { name: 'pair', args: [`app.a.0=${gate}`, `app.b.0=${gate}`], deploymentProps },
    ).then((run) => ({ ...run, gate }));
  };
  const stepsAre = (run, ...expected) =>
    eventually(async () => expect(await stepsOf(run)).toMatchObject(expected));

  it('shares its lock and priority with its steps, and gives way with all of them', async () => {
    const earlier = await launch({ dataSource: 'graph', priority: 2 });
    await earlier.runs();
    const run = await launchPair({ dataSource: 'graph', priority: 2 });
    expect(run.warnings).toEqual([]);
    const held = { state: 'queued', waitingFor: earlier.id, priority: 2 };
    await stepsAre(run, held, held);
    await earlier.finish();
    await eventually(() => expect(linesOf(`${run.gate}.starts`)).toHaveLength(2));

    const urgent = await launch({ dataSource: 'graph', priority: 9 });
    await urgent.runs();
    const revoked = { state: 'queued', attempt: 2, waitingFor: urgent.id };
    await stepsAre(run, revoked, revoked);
    writeFileSync(run.gate, '');
    await urgent.finish();
    await reaches(server, run.id, 'completed');
    expect(new Set(linesOf(`${run.gate}.starts`)).size).toBe(2);
  });

  it("makes steps take turns at locks of their own, inside their parent's", async () => {
    const own = deployerProperties('*', { dataSource: 'turns', interval: '2027-01-05/P1D' });
    const run = await launchPair({ dataSource: 'turns', interval: JANUARY }, own);
    await stepsAre(run, { state: 'running' }, { state: 'queued', waitingFor: expect.any(Number) });
    writeFileSync(run.gate, '');
    await reaches(server, run.id, 'completed');
  });

  it("fails a step whose lock partly overlaps its parent's", async () => {
    const own = deployerProperties('a', { dataSource: 'astride', interval: '2027-01-31/P2D' });
    const run = await launchPair({ dataSource: 'astride', interval: JANUARY }, own);
    writeFileSync(run.gate, '');
    await reaches(server, run.id, 'failed');
    await stepsAre(
      run,
      { state: 'failed', reason: expect.stringContaining('partly overlaps') },
      {},
    );
  });
});

describe('a running task', () => {
  beforeAll(() =>
    server.script(
      'obedient',
      `import { runTask } from '${TASK_LIBRARY}';
       import { existsSync } from 'node:fs';
       import { setTimeout as sleep } from 'node:timers/promises';
       await runTask({
         async run({ args }) { while (!existsSync(args[0])) await sleep(20); },
         async onQuery({ take, timeoutMs, release }, task) {
           if (take) return (await task.lock(take, { timeoutMs })).version;
           if (release) return Promise.all((await task.locks()).map((lock) => lock.release()));
           const { taskId, type, groupId, dataSource, interval, context } = task;
           return { taskId, type, groupId, dataSource, interval, context };
         },
       });`,
      'mjs',
    ),
  );
  async function obedient(policy, request = {}) {
    const task = await launch(policy, { name: 'obedient', ...request });
    await eventually(() => client.locks.query(task.id));
    return { ...task, ask: (query) => client.locks.query(task.id, query) };
  }

  it('knows its identity, and answers queries without that keeping it alive', async () => {
    const policy = {
      dataSource: 'me',
      interval: JANUARY,
      type: 'index',
      context: { batchSize: 5 },
    };
    const task = await obedient(policy, { taskId: 'index-january' });
    const { stdout } = await server.cli('task', 'execution', 'query', `${task.id}`);
    expect(JSON.parse(stdout)).toEqual({
      taskId: 'index-january',
      type: 'index',
      groupId: 'index-january',
      dataSource: 'me',
      interval: { start: '2027-01-01T00:00:00.000Z', end: '2027-02-01T00:00:00.000Z' },
      context: { batchSize: '5' },
    });
    await task.finish();
    await expect(task.ask({})).rejects.toThrow('is not running: it is completed');

    await client.executions.cleanUp([task.id], { removeData: true });
    await expect(launch({}, { taskId: 'index-january' })).rejects.toThrow(
      `belongs to execution ${task.id}`,
    );
  });

  it('says so when it has no query handler, and keeps its locks from an operator', async () => {
    const task = await launch({ dataSource: 'mute' });
    await task.runs();
    await expect(client.locks.query(task.id)).rejects.toThrow('has registered no handler');
    await expect(client.locks.release(task.id)).rejects.toThrow('only the task itself');
    await task.finish();
  });

  it('takes more locks, times out, loses a deadlock as the younger, and releases early', async () => {
    const [a, b] = ['2027-01-01/P1D', '2027-01-02/P1D'];
    const first = await obedient({ dataSource: 'more', interval: a });
    const second = await obedient({ dataSource: 'more', interval: b });
    await expect(first.ask({ take: b, timeoutMs: 50 })).rejects.toThrow(
      new RegExp(`not granted in time.*execution ${second.id} holds`),
    );

    const taken = first.ask({ take: b });
    await eventually(async () => expect((await first.get()).waitingFor).toBe(second.id));
    await expect(second.ask({ take: a })).rejects.toThrow('Deadlock');
    await second.ask({ release: true });
    expect(await taken).toBeGreaterThan(0);
    expect((await first.get()).locks).toMatchObject([
      { origin: 'declared', state: 'held' },
      { origin: 'taken', state: 'held' },
    ]);
    await Promise.all([first.finish(), second.finish()]);
  });

  it('does not queue behind a waiter that waits for it', async () => {
    const task = await obedient({ dataSource: 'wide', interval: JANUARY });
    const whole = await launch({ dataSource: 'wide' });
    await whole.waitsFor(task);
    expect(await task.ask({ take: '2027-06/P1M', timeoutMs: 0 })).toBeGreaterThan(0);
    await Promise.all([task.finish(), whole.finish()]);
  });
});
