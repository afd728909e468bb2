import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CommandRun, eventually, query, TestServer } from '@millrace/testing';

const options = { args: [] as string[] };
let server: TestServer;

beforeAll(async () => {
  server = await TestServer.start(options);
  await server.script('nothing', 'true');
});
afterAll(() => server.stop());

const sql = (text: string) => query(String(server.databaseUrl), text);
const create = (scheduleName: string, rest = {}) =>
  server.client.schedules.create({
    scheduleName,
    taskDefinitionName: 'nothing',
    expression: '@yearly',
    ...rest,
  });
const history = async (name: string) =>
  (await server.client.schedules.firings(name)).items
    .reverse()
    .map(({ cause, state, executionState }) => `${cause} ${executionState ?? state}`);

it('alerts a subscription to a skipped firing and an overdue run', async () => {
  await server.script('slow', 'exec sleep 600');
  await server.client.events.subscriptions.create({
    name: 'alarm',
    destination: 'schedule-events',
    states: ['skipped', 'overdue'],
    action: { type: 'launch', task: 'nothing', args: ['${event.scheduleName}', '${event.state}'] },
  });
  await create('watched', { taskDefinitionName: 'slow', overdueAfter: '1s' });
  await server.client.schedules.trigger('watched');
  await server.client.schedules.trigger('watched');

  await eventually(async () => {
    const { items } = await server.client.executions.list({ name: 'nothing' });
    expect(items.map((each) => each.arguments.join(' ')).sort()).toEqual([
      'watched overdue',
      'watched skipped',
    ]);
  });
  const { items } = await server.client.schedules.firings('watched');
  expect(items.map(({ overdue }) => overdue)).toEqual([false, true]);
  await server.client.schedules.destroy('watched');
});

it('catches up after downtime as each policy says, and stays paused', async () => {
  for (const catchUp of ['none', 'latest', 'all'])
    await create(catchUp, { catchUp, catchUpWindow: '2000d' });
  await create('resting', { expression: '* * * * * *', paused: true });
  await server.process.kill('SIGINT');
  await sql(`UPDATE millrace.schedule
             SET next_at = (next_at AT TIME ZONE 'UTC' - interval '3 years') AT TIME ZONE 'UTC'`);
  await server.up();

  await eventually(async () => {
    expect(await history('none')).toEqual(['schedule skipped']);
    expect(await history('latest')).toEqual(['schedule skipped', 'catch-up completed']);
    expect(await history('all')).toEqual(Array(3).fill('catch-up completed'));
  });
  expect(await history('resting')).toEqual([]);
  expect(await server.client.schedules.pauseAll()).toEqual(['all', 'latest', 'none']);
});

it('fires each occurrence exactly once while three schedulers are killed in turn', async () => {
  const names = Array.from({ length: 10 }, (_, index) => `tick-${index}`);
  for (const name of names)
    await create(name, {
      expression: '* * * * * *',
      overlap: 'allow',
      catchUp: 'all',
      paused: true,
    });
  await server.process.kill('SIGINT');
  await sql(
    `UPDATE millrace.schedule SET next_at = date_trunc('second', now()) WHERE name LIKE 'tick%'`,
  );

  const live = async (index: number, lives: number) => {
    while (lives-- > 0) {
      const scheduler = new CommandRun(['serve', 'scheduler'], {
        MILLRACE_DATABASE_URL: server.databaseUrl,
        MILLRACE_DATA_DIR: join(server.folder, `scheduler-${index}`),
      });
      await scheduler.printed(/is ready/);
      // Firing takes the first milliseconds of a second, so that is when a kill can do harm.
      await sleep(1000 - (Date.now() % 1000) + Math.random() * 30);
      await scheduler.kill();
    }
  };
  await Promise.all([0, 1, 2].map((index) => live(index, 3)));
  await server.up();

  const launches = `
    SELECT count(*)::int AS runs, count(DISTINCT at)::int AS times,
      1 + extract(epoch FROM max(at) - min(at))::int AS seconds
    FROM millrace.execution, LATERAL (SELECT (plan->'env'->>'MILLRACE_LOGICAL_TIME')::timestamptz) t(at)
    WHERE correlation_id LIKE 'schedule:tick%' GROUP BY correlation_id`;
  await eventually(async () => {
    const counts = await sql(launches);
    expect(counts).toHaveLength(names.length);
    for (const { runs, times, seconds } of counts) {
      expect(runs).toBeGreaterThanOrEqual(3);
      expect([runs, times]).toEqual([seconds, seconds]);
    }
  });
  await server.client.schedules.pauseAll();
});

it('offers no schedules when they are switched off', async () => {
  await server.process.kill('SIGINT');
  options.args.push('--schedules-enabled', 'false');
  await server.up();
  expect((await server.fetch('/tasks/schedules')).status).toBe(404);
  expect((await (await server.fetch('/')).json())._links['tasks/schedules']).toBeUndefined();
});
