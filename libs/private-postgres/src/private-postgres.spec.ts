import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { identify, whenGone } from '@millrace/processes';
import { eventually, query } from '@millrace/testing';
import { buildSync } from 'esbuild';
import pg from 'pg';
import { privatePostgresUrl, startPrivatePostgres, stopPrivatePostgres } from './index.js';

// Its mode is 0700, so for root every test has the database below a directory closed to its user.
const scratch = fs.mkdtempSync(join(tmpdir(), 'millrace-postgres-'));
const directory = join(scratch, 'data dir é');
const pidFile = join(directory, 'cluster/postmaster.pid');
const callerScript = join(scratch, 'start.mjs');

const start = (options = {}) =>
  startPrivatePostgres({ directory, install: 'never', log: () => {}, ...options });
const serverPid = () => Number(fs.readFileSync(pidFile, 'utf8').split('\n')[0]);
const kept = (url) => query(url, 'SELECT word FROM kept');
const startCaller = (where) => spawn(process.execPath, [callerScript, where], { detached: true });

async function kill(pid) {
  const victim = identify(pid);
  process.kill(pid, 'SIGKILL');
  await whenGone(victim);
}

let url;

beforeAll(async () => {
  const entryPoints = [join(__dirname, 'fixtures/start.ts')];
  const options = { bundle: true, platform: 'node', format: 'esm', external: ['pg'] };
  buildSync({ entryPoints, outfile: callerScript, ...options });
  ({ url } = await start());
  await query(url, `CREATE TABLE kept AS SELECT 'żółć' AS word`);
});

afterAll(async () => {
  for (const name of fs.readdirSync(scratch)) {
    if (!name.endsWith('.mjs')) await stopPrivatePostgres(join(scratch, name));
  }
  fs.rmSync(scratch, { recursive: true });
});

it('serves a durable UTF-8 database on loopback, to those who know its password', async () => {
  const settings = await query(url, 'SELECT name, setting FROM pg_settings');
  expect(Object.fromEntries(settings.map(Object.values))).toMatchObject({
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    server_encoding: 'UTF8',
    fsync: 'on',
    synchronous_commit: 'on',
    jit: 'off',
    max_connections: '300',
  });
  expect(
    await query(
      url,
      `SELECT current_database() AS name, rolsuper, left(rolpassword, 5) AS method, upper('ż')
       FROM pg_authid WHERE rolname = current_user`,
    ),
  ).toEqual([{ name: 'millrace', rolsuper: true, method: 'SCRAM', upper: 'Ż' }]);
  await expect(query(url.replace('@', 'x@'), 'SELECT 1')).rejects.toMatchObject({ code: '28P01' });
  expect(fs.statSync(join(directory, 'connection.json')).mode & 0o777).toBe(0o600);
});

it('keeps its address and its data across a stop, and says whether it runs', async () => {
  await start();
  expect(privatePostgresUrl(directory)).toBe(url);
  expect(await stopPrivatePostgres(directory)).toBe(true);
  expect(privatePostgresUrl(directory)).toBeNull();
  expect(await stopPrivatePostgres(directory)).toBe(false);
  expect(await stopPrivatePostgres(join(scratch, 'missing'))).toBe(false);

  expect(await Promise.all([start(), start()])).toEqual([{ url }, { url }]);
  expect(await kept(url)).toEqual([{ word: 'żółć' }]);
});

it.each(['SIGINT', 'SIGKILL'])('outlives %s to its starter, and is adopted', async (signal) => {
  await stopPrivatePostgres(directory);
  const caller = startCaller(directory);
  const pid = await eventually(() => {
    expect(serverPid()).toBeGreaterThan(0);
    return serverPid();
  });
  process.kill(-caller.pid, signal);
  await once(caller, 'exit');

  await start();
  expect(await kept(url)).toHaveLength(1);
  expect(serverPid()).toBe(pid);
});

it('waits for a server that is recovering from a crashed session', async () => {
  await start();
  const session = new pg.Client(url).on('error', () => {});
  await session.connect();
  await kill(session.processID);
  await eventually(() => {
    expect(fs.readFileSync(join(directory, 'postgres.log'), 'utf8')).toContain('terminating any');
  });
  await start();
  expect(await kept(url)).toHaveLength(1);
});

it('recovers from SIGKILL, even when its process id now belongs to another program', async () => {
  await start();
  await query(url, 'CREATE TABLE committed AS SELECT 1 AS n');
  await kill(serverPid());
  const { uid, gid } = fs.statSync(pidFile);
  const other = spawn('sleep', ['600'], process.getuid() === 0 ? { uid, gid } : {});
  try {
    fs.writeFileSync(pidFile, fs.readFileSync(pidFile, 'utf8').replace(/^\d+/, `${other.pid}`));
    expect(await stopPrivatePostgres(directory)).toBe(false);
    await start();
    expect(await query(url, 'SELECT n FROM committed')).toEqual([{ n: 1 }]);
    expect(identify(other.pid)).not.toBeNull();
  } finally {
    other.kill();
  }
});

it.each([
  ['alone', 1],
  ['with initdb', -1],
])('starts afresh when its creator was killed %s', async (name, sign) => {
  const fresh = join(scratch, name);
  const drafts = () => fs.readdirSync(fresh).filter((entry) => entry.includes('draft'));
  const caller = startCaller(fresh);
  await eventually(() => fs.statSync(join(fresh, drafts()[0], 'PG_VERSION')));
  process.kill(sign * caller.pid, 'SIGKILL');
  await once(caller, 'exit');

  expect(await query((await start({ directory: fresh })).url, 'SELECT 1 AS n')).toEqual([{ n: 1 }]);
  expect(drafts()).toEqual([]);
});

it('says when its port is taken', async () => {
  await stopPrivatePostgres(directory);
  const { port } = new URL(url);
  const squatter = createServer().listen(Number(port), '127.0.0.1');
  await once(squatter, 'listening');
  await expect(start().finally(() => squatter.close())).rejects.toMatchObject({
    message: expect.stringContaining(`${port}, is taken`),
    remedy: expect.stringContaining('connection.json'),
  });
});

it("does not take the original's server for that of a copy, which runs on another port", async () => {
  await start();
  const copy = join(scratch, 'copy');
  await stopPrivatePostgres(directory);
  fs.cpSync(directory, copy, { recursive: true });
  await start();
  fs.copyFileSync(join(directory, 'server.json'), join(copy, 'server.json'));
  expect(await stopPrivatePostgres(copy)).toBe(false);

  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const edited = { port: probe.address().port, password: new URL(url).password };
  await once(probe.close(), 'close');
  fs.writeFileSync(join(copy, 'connection.json'), `\ufeff${JSON.stringify(edited)}\r\n`);
  expect(await kept((await start({ directory: copy })).url)).toHaveLength(1);
});

it("passes on PostgreSQL's reason for not starting", async () => {
  await stopPrivatePostgres(directory);
  const file = join(directory, 'cluster/postgresql.auto.conf');
  fs.writeFileSync(file, 'no_such_setting = 1\n');
  await expect(start().finally(() => fs.writeFileSync(file, ''))).rejects.toThrow(
    'no_such_setting',
  );
});

it('names the major version whose programs are missing', async () => {
  const old = join(scratch, 'old');
  fs.mkdirSync(join(old, 'cluster'), { recursive: true });
  fs.writeFileSync(join(old, 'cluster/PG_VERSION'), '99\n');
  await expect(start({ directory: old })).rejects.toMatchObject({
    code: 'POSTGRES_NOT_INSTALLED',
    message: expect.stringContaining('made by PostgreSQL 99'),
  });
});

it('gives the command to run when it finds no programs and no way to install them', async () => {
  const env = { PATH: scratch, XDG_CACHE_HOME: tmpdir() + '/millrace-no-such-cache' };
  const replaced = jest.replaceProperty(process, 'env', env);
  const attempt = start({ directory: join(scratch, 'bare'), install: 'now', places: [] });
  await expect(attempt.finally(() => replaced.restore())).rejects.toMatchObject({
    code: 'POSTGRES_NOT_INSTALLED',
    remedy: expect.stringMatching(/^Run ".* install postgresql.*--database-url/),
  });
});
