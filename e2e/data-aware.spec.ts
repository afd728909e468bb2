import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { deployerProperties } from '@millrace/task';
import { createTestDatabase, eventually, query, TestServer } from '@millrace/testing';
import { GATED, launchGated } from './data-aware-fixtures/gated.js';
import { linesOf, reaches } from './fixtures/observe.js';

const TASK_LIBRARY = pathToFileURL(resolve('dist/task.js')).href;

let server, warehouse;
beforeAll(async () => {
  warehouse = await createTestDatabase();
  server = await TestServer.start({
    args: ['--max-concurrent-tasks', '3', '--launcher-labels', 'ssd,eu'],
    env: { MILLRACE_SECRET_WAREHOUSE: warehouse, MILLRACE_SECRET_PIN: 'pin-1234' },
  });
  await server.script('gated', GATED);
});
afterAll(() => server.stop());

const launch = (policy, request) => launchGated(server, policy, request);
const says = (task, text) =>
  eventually(async () => expect((await task.get()).reason).toContain(text));

describe('resources', () => {
  it('saves slots up for a large task, and counts them all', async () => {
    const small = await launch();
    await small.runs();
    const large = await launch({ requiredCapacity: 3 });
    const later = await launch();
    await says(large, 'Waiting for 3 free slots');
    await small.finish();
    await large.runs();
    expect(await server.client.tasks.load()).toMatchObject([{ runningExecutionCount: 3 }]);
    expect(later.versions()).toEqual([]);
    expect((await later.get()).state).toBe('queued');
    await Promise.all([large.finish(), later.finish()]);
  });

  it('keeps an availability group apart, and lets others pass', async () => {
    const replica = { availabilityGroup: 'replicas', launcherLabels: ['eu'] };
    const first = await launch(replica);
    const rest = [await launch(replica), await launch(replica), await launch(replica)];
    await rest[0].waitsFor(first);
    await (await launch({}, { whenFull: 'refuse' })).finish();
    await Promise.all([first, ...rest].map((each) => each.finish()));
  });

  it.each([
    [{ requiredCapacity: 4 }, 'needs 4 slots, and the platform "default" has only 3'],
    [{ launcherLabels: ['ssd', 'gpu'] }, 'needs a launcher with the labels ssd, gpu'],
  ])('refuses %j, which could never run', (policy, message) =>
    expect(launch(policy)).rejects.toThrow(message),
  );

  it("finds a script's imports on its module path", async () => {
    const modulePath = join(server.folder, 'modules');
    mkdirSync(join(modulePath, 'greeting'), { recursive: true });
    writeFileSync(join(modulePath, 'greeting/index.js'), 'module.exports = "hello"');
    await server.script('greeter', 'import word from "greeting"; console.log(word)', 'mjs');
    const deploymentProps = deployerProperties('greeter', { modulePath });
    expect(await server.run({ name: 'greeter', deploymentProps })).toMatchObject({
      log: 'hello\n',
    });
  });
});

describe('a readiness check', () => {
  it('waits for a file, holding no lock meanwhile', async () => {
    const file = join(server.folder, 'arrived');
    const early = await launch({ dataSource: 'inbox', readyCheck: `file:${file}` });
    await says(early, `Not ready yet: the file ${file} is not there.`);
    await (await launch({ dataSource: 'inbox' })).finish();
    writeFileSync(file, '');
    await early.finish();
    expect(early.versions()[0]).toBeGreaterThan(0);
  });

  it("waits for a query to give a row, with a schedule's values as parameters", async () => {
    await query(warehouse, 'CREATE TABLE loaded (day date)');
    await server.client.schedules.create({
      scheduleName: 'loads',
      taskDefinitionName: 'gated',
      expression: '0 0 1 1 *',
      arguments: [server.file('open', '')],
      properties: deployerProperties('gated', {
        readyCheck: "sql:SELECT FROM loaded WHERE day = '${schedule.date}';",
        readyCheckDatabase: '${secret:WAREHOUSE}',
      }),
    });
    await server.client.schedules.backfill('loads', { from: '2020-06-01', to: '2021-06-01' });
    const runs = async () =>
      (await server.client.executions.list({ correlationId: 'schedule:loads' })).items;
    await eventually(async () =>
      expect(await runs()).toMatchObject([{ reason: 'Not ready yet: its query gives no row.' }]),
    );
    await query(warehouse, "INSERT INTO loaded VALUES ('2021-01-01')");
    await eventually(async () => expect(await runs()).toMatchObject([{ state: 'completed' }]));
  });

  it("asks the task's own isReady, and runs the work only once", async () => {
    await server.script(
      'patient',
      `import { runTask } from '${TASK_LIBRARY}';
       import { appendFileSync, existsSync } from 'node:fs';
       await runTask({
         isReady: ({ args }) => existsSync(args[0]),
         run: ({ args }) => appendFileSync(args[0] + '.starts', '1\\n'),
       });`,
      'mjs',
    );
    const task = await launch({ readyCheck: 'task' }, { name: 'patient' });
    await says(task, 'Not ready yet');
    await task.finish();
    expect(task.versions()).toHaveLength(1);
  });

  it.each([
    ['sql:SELECT FROM nowhere', 'relation "nowhere" does not exist'],
    ['command:echo "bad $PIN"; exit 3', 'It exited with code 3. bad ******'],
  ])('fails the execution when %j breaks', async (readyCheck, cause) => {
    const deploymentProps = {
      ...deployerProperties('gated', { readyCheck, readyCheckDatabase: warehouse }),
      'app.gated.pin': '${secret:PIN}',
    };
    expect(await server.run({ name: 'gated', deploymentProps })).toMatchObject({
      state: 'failed',
      startTime: null,
      reason: `The readiness check failed: ${cause}`,
    });
  });
});

describe('a task that can be restored', () => {
  beforeAll(() =>
    server.script(
      'restorable',
      `import { runTask } from '${TASK_LIBRARY}';
       import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
       import { setTimeout as sleep } from 'node:timers/promises';
       await runTask({
         async run({ args, signal, restored, lockVersion }) {
           if (restored) console.log(readFileSync('progress', 'utf8'));
           writeFileSync('progress', 'begun');
           writeFileSync(args[0] + '.pids', JSON.stringify([process.ppid, process.pid]));
           appendFileSync(args[0] + '.starts', lockVersion + '\\n');
           while (!signal.aborted && !existsSync(args[0])) await sleep(20);
         },
         stopGracefully: () => writeFileSync('progress', 'saved'),
       });`,
      'mjs',
    ),
  );

  it.each([
    ['its launcher is drained', 'saved', () => server.process.kill('SIGTERM')],
    [
      'all its processes die, as with a host',
      'begun',
      async ({ gate }) => {
        await server.process.kill();
        for (const pid of JSON.parse(linesOf(`${gate}.pids`)[0])) process.kill(pid, 'SIGKILL');
      },
    ],
  ])('runs again in its directory, with its lock, after %s', async (_, progress, interrupt) => {
    const task = await launch({ dataSource: 'kept', canRestore: true }, { name: 'restorable' });
    await eventually(() => expect(task.versions()).toHaveLength(1));
    const rival = await launch({ dataSource: 'kept' });
    await Promise.all([task.runs(), rival.waitsFor(task)]);
    await interrupt(task);
    await server.up();

    await eventually(() => expect(task.versions()).toHaveLength(2));
    expect(existsSync(`${rival.gate}.starts`)).toBe(false);
    expect(await task.finish()).toMatchObject({ attempt: 2 });
    expect(await server.client.executions.log(task.id, { attempt: 2 })).toBe(`${progress}\n`);
    expect(new Set(task.versions()).size).toBe(1);
    await rival.finish();
  });

  it('stays stopped when a user stops it', async () => {
    const task = await launch({ canRestore: true });
    await task.runs();
    await server.client.executions.stop(task.id);
    expect(await reaches(server, task.id, 'stopped')).toMatchObject({ attempt: 1 });
  });
});
