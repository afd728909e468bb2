import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CommandRun, eventually, query, TestServer } from '@millrace/testing';
import { streamDriver } from './streams-fixtures/driver.js';

let server: TestServer;
const driver = streamDriver(() => server);

async function crash() {
  await server.process.kill();
  await server.up();
}

beforeEach(async () => {
  server = await TestServer.start();
});
afterEach(() => server.stop());

it('launches once for each of 500 files, though the runner is killed and forgets what it has sent', async () => {
  await server.script('load', 'true');
  const inbox = driver.folder();
  const drop = (from) => {
    for (let n = from; n < from + 250; n++) writeFileSync(join(inbox, `${n}.csv`), 'x');
  };
  const count = async (table) =>
    Number((await query(server.databaseUrl, `SELECT count(*) FROM millrace.${table}`))[0].count);
  await driver.deploy(
    `file --directory=${inbox} --mode=ref --quiet-period=50 --delay-when-empty=20 --task-name=load --arg-expressions=file=payload | task-launcher`,
  );
  drop(0);
  await eventually(async () => expect(await count('execution')).toBeGreaterThan(0));
  await server.process.kill();
  // The worst moment to die: after sending, before remembering.
  await query(server.databaseUrl, 'DELETE FROM millrace.stream_memory');
  await server.up();
  drop(250);
  await eventually(async () => expect(await count('stream_memory')).toBeGreaterThan(250));
  await crash();

  const waiting = `queue_messages WHERE group_id IN (SELECT id FROM millrace.queue_groups WHERE destination LIKE '%.file')`;
  await eventually(async () =>
    expect([await count('stream_memory'), await count(waiting)]).toEqual([500, 0]),
  );
  const { items } = await server.client.executions.list({ name: 'load', size: 2000 });
  expect(items).toHaveLength(500);
  expect(new Set(items.map((execution) => execution.arguments[0])).size).toBe(500);
});

it('loses nothing that it acknowledged, adopts a running app, and stops it with "millrace down"', async () => {
  const starts = join(driver.folder(), 'starts');
  await driver.register(
    'processor',
    'relay',
    `(await import('node:fs')).appendFileSync('${starts}', process.pid + '\\n');
     processor((text) => text, { as: 'text' });`,
  );
  const { sink, lines } = driver.output();
  const name = await driver.deploy(`http --port=0 | relay | ${sink}`);
  const [{ attributes }] = await driver.instances(name, 'http');
  const acknowledged = [];
  const senders = Array.from({ length: 8 }, async (_, sender) => {
    for (let n = 0; ; n++) {
      const body = `${sender}-${n}`;
      const response = await fetch(attributes.url, { method: 'POST', body }).catch(() => null);
      if (response?.status !== 202) return;
      acknowledged.push(body);
    }
  });
  await eventually(() => expect(acknowledged.length).toBeGreaterThan(200));
  await server.process.kill();
  await Promise.all(senders);
  await server.up();
  await eventually(() => expect(lines()).toEqual(expect.arrayContaining(acknowledged)));
  await driver.deployed(name);
  const pids = () => readFileSync(starts, 'utf8').trim().split('\n');
  expect(pids()).toHaveLength(1);

  expect((await server.cli('down')).stdout).toContain('1 stream app');
  await server.up();
  await driver.deployed(name);
  expect(pids()).toHaveLength(2);
  expect((await driver.instances(name, 'relay'))[0].attributes.restarts).toBe('0');
});

it('goes on after losing the database, and passes to a runner that stands by', async () => {
  const { sink, lines } = driver.output();
  const name = await driver.deploy(`http --port=0 | ${sink}`);
  const arrives = (body) =>
    eventually(async () => {
      await driver.post(name, [body]);
      expect(lines()).toContain(body);
    });
  await query(
    server.databaseUrl,
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
     WHERE datname = current_database() AND pid <> pg_backend_pid()`,
  );
  await arrives('reconnected');

  const other = new CommandRun(['serve', 'stream-runner'], {
    MILLRACE_DATA_DIR: driver.folder(),
    MILLRACE_DATABASE_URL: server.databaseUrl,
  });
  try {
    await server.process.kill();
    await eventually(async () => {
      const [{ id }] = await query(server.databaseUrl, 'SELECT id FROM millrace.stream_runner');
      expect(id).not.toContain(server.dataDir);
    });
    await server.up();
    await arrives('taken over');
  } finally {
    await other.kill();
  }
  await arrives('taken back');
});
