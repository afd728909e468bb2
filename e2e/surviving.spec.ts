import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  privatePostgresUrl,
  startPrivatePostgres,
  stopPrivatePostgres,
} from '@millrace/private-postgres';
import { identify } from '@millrace/processes';
import { CommandRun, eventually, TestServer } from '@millrace/testing';
import { linesOf, reaches, until } from './fixtures/observe.js';

let server, postgres;
beforeAll(async () => {
  server = await TestServer.start({
    privateDatabase: true,
    args: ['--max-concurrent-tasks', '2', '--launcher-lease', '3s'],
  });
  postgres = join(server.dataDir, 'postgres');
  await server.script(
    'held',
    `echo $$ >> "$1.starts"; echo before; ${until('\'"$1"\'')}; echo after; exit 42`,
  );
});
afterAll(() => server.stop());

async function launchHeld(name, { running = true } = {}) {
  const file = join(server.folder, name);
  const { executionId } = await server.client.tasks.launch({
    name: 'held',
    args: [file],
    whenFull: 'queue',
  });
  const starts = () => linesOf(`${file}.starts`);
  if (running) await eventually(() => expect(starts()).toHaveLength(1));
  return {
    executionId,
    starts,
    isAlive: () => identify(Number(starts()[0])) !== null,
    release: () => writeFileSync(file, ''),
  };
}

async function expectTrueResult(task) {
  expect(await server.client.executions.wait(task.executionId)).toMatchObject({
    state: 'failed',
    exitCode: 42,
    attempt: 1,
  });
  expect(await server.client.executions.log(task.executionId)).toBe('before\nafter\n');
  expect(task.starts()).toHaveLength(1);
}

describe('when the server is killed', () => {
  it('runs a task once through ten kills, while a command follows it', async () => {
    const task = await launchHeld('ten-kills', { running: false });
    const follower = server.spawn([
      'task',
      'execution',
      'log',
      String(task.executionId),
      '--follow',
    ]);
    for (let kill = 0; kill < 10; kill++) {
      await sleep(kill * 15);
      await server.process.kill();
      await server.up();
    }
    task.release();
    await expectTrueResult(task);
    expect(await follower.finished).toMatchObject({ code: 0, stdout: 'before\nafter\n' });
  });

  it('records a task that ended meanwhile, and runs those that were queued', async () => {
    const running = [await launchHeld('first'), await launchHeld('second')];
    const queued = await launchHeld('third', { running: false });
    await server.process.kill();
    for (const task of [...running, queued]) task.release();
    await eventually(() => expect(running.some((task) => task.isAlive())).toBe(false));
    const restartedAt = Date.now();
    expect(queued.starts()).toEqual([]);
    await server.up();
    for (const task of [...running, queued]) await expectTrueResult(task);
    expect(
      Date.parse((await server.client.executions.get(running[0].executionId)).endTime),
    ).toBeLessThanOrEqual(restartedAt + 200);
  });

  it('starts each of a burst exactly once, wherever the kills fall', async () => {
    const starts = join(server.folder, 'burst');
    await server.script('brief', `echo $MILLRACE_EXECUTION_ID >> ${starts}`);
    const receipts = await server.client.tasks.launchAll(
      Array(400).fill({ name: 'brief', whenFull: 'queue' }),
    );
    for (let kill = 0; kill < 4; kill++) {
      await sleep(100);
      await server.process.kill();
      await server.up();
    }
    await eventually(async () =>
      expect(
        (await server.client.executions.list({ name: 'brief', state: 'completed' })).total,
      ).toBe(400),
    );
    expect(
      linesOf(starts)
        .map(Number)
        .sort((a, b) => a - b),
    ).toEqual(receipts.map(({ executionId }) => executionId));
  });
});

it('loses nothing while the database is away for longer than the lease', async () => {
  const [ending, lasting] = [
    await launchHeld('ends-in-outage'),
    await launchHeld('outlasts-outage'),
  ];
  await stopPrivatePostgres(postgres);
  ending.release();
  expect((await server.fetch('/management/health')).status).toBe(503);
  expect((await server.fetch('/tasks/executions')).status).toBe(503);
  await sleep(4000);
  await startPrivatePostgres({ directory: postgres, install: 'never', log: () => undefined });
  await expectTrueResult(ending);
  await sleep(1000);
  await reaches(server, lasting.executionId, 'running');
  lasting.release();
  await expectTrueResult(lasting);
});

it('leaves a running task and its database alive on Ctrl-C, and stops everything on "down"', async () => {
  const task = await launchHeld('interrupted');
  await reaches(server, task.executionId, 'running');
  process.kill(-server.process.child.pid, 'SIGINT');
  expect(await server.process.finished).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /1 task is still running, and so is the database[^]*millrace down/,
    ),
  });
  expect([task.isAlive(), privatePostgresUrl(postgres) !== null]).toEqual([true, true]);

  await server.up();
  expect((await server.cli('down')).stdout).toBe(
    'Stopped the server, 1 running task, and the database.\n',
  );
  await server.process.finished;
  expect([task.isAlive(), privatePostgresUrl(postgres)]).toEqual([false, null]);
  await server.up();
  await reaches(server, task.executionId, 'stopped');
});

it('stops the database on Ctrl-C when nothing needs it', async () => {
  expect((await server.process.kill('SIGINT')).stdout).toMatch(/Millrace has stopped\.\n$/);
  expect(privatePostgresUrl(postgres)).toBeNull();
  await server.up();
});

describe('a second server', () => {
  const up = (...args) => new CommandRun(['up', ...args], {}).finished;

  it('is told that the data directory is in use', async () => {
    expect(await up('--data-dir', server.dataDir, '--port', '0')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/in use[^]*millrace down/),
    });
  });

  it('is told that the port is taken', async () => {
    const taken = createServer();
    await new Promise((resolve) => taken.listen(0, '127.0.0.1', resolve));
    const result = await up(
      '--data-dir',
      join(server.folder, 'other'),
      '--port',
      String(taken.address().port),
    );
    taken.close();
    expect(result).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/already in use[^]*--port/),
    });
  });

  it('is told of a misspelt option', async () => {
    expect(await up('--data-dir', join(server.folder, 'other'), '--prot', '0')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--prot'),
    });
  });
});
