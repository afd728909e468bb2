import { once } from 'node:events';
import { createTestDatabase, eventually, query } from '@millrace/testing';
import { Database, isConnectionError, prepared, signalSql } from './index.js';

describe('opening the store', () => {
  it('migrates once when several services start together', async () => {
    const url = await createTestDatabase();
    const opened = await Promise.all([1, 2, 3].map(() => Database.open(url)));
    await Promise.all(opened.map((database) => database.close()));
    expect(await query(url, 'SELECT FROM millrace.installation')).toHaveLength(1);
  });

  it("changes nothing in a database that holds Spring's tables", async () => {
    const url = await createTestDatabase();
    await query(url, 'CREATE TABLE task_execution (task_execution_id bigint)');
    await expect(Database.open(url)).rejects.toThrow(/already holds Spring Cloud Task/);
    expect(await query(url, "SELECT FROM pg_namespace WHERE nspname = 'millrace'")).toEqual([]);
  });

  it('refuses a database that a newer release has migrated', async () => {
    const url = await createTestDatabase();
    await (await Database.open(url)).close();
    await query(url, "INSERT INTO millrace.migrations (timestamp, name) VALUES (9e12, 'Future')");
    await expect(Database.open(url)).rejects.toThrow(/newer Millrace/);
  });

  it("keeps its session's settings beside the URL's, and reads times whatever their style", async () => {
    const url = await createTestDatabase();
    const database = await Database.open(`${url}?options=-cwork_mem=9MB -cDateStyle=German`);
    const { rows } = await database.pool
      .query(
        `SELECT current_setting('work_mem') AS theirs, current_setting('jit') AS ours, to_timestamp(0) AS at`,
      )
      .finally(() => database.close());
    expect(JSON.stringify(rows)).toBe(
      JSON.stringify([{ theirs: '9MB', ours: 'off', at: new Date(0) }]),
    );
  });

  it('names the server, and not the password, when the login fails', async () => {
    const url = new URL(await createTestDatabase());
    Object.assign(url, { username: 'stranger', password: 'hunter2' });
    const error = await Database.open(url.href).catch((thrown) => thrown);
    expect(error.message).toContain(url.host);
    expect(error.message).not.toContain('hunter2');
  });
});

describe('an open store', () => {
  let database;
  beforeAll(async () => {
    database = await Database.open(await createTestDatabase());
    await database.pool.query('CREATE TABLE numbers (n int PRIMARY KEY)');
  });
  afterAll(() => database.close());

  it('undoes every step of a pipelined transaction when one fails', async () => {
    const add = prepared('INSERT INTO numbers VALUES ($1)');
    const count = prepared('SELECT count(*) FROM numbers');
    await expect(database.atomically((tx) => [add(tx, 1), add(tx, 1), count(tx)])).rejects.toThrow(
      /duplicate key/,
    );
    expect(await database.atomically((tx) => [add(tx, 2), count(tx)])).toEqual([
      [],
      [{ count: 1 }],
    ]);
  });

  it('reports a transaction that was rolled back in place of its commit', async () => {
    const careless = (tx) => tx.query('SELECT 1 / 0').catch(() => 'ignored');
    await expect(database.transaction(careless)).rejects.toThrow(/nothing was committed/);
  });

  it('takes no mistake for an outage, which would be tried again for ever', async () => {
    const errors = await Promise.all(
      [
        database.pool.query('SELECT $1::int, $2::int', [1]),
        Promise.try(() => Buffer.from(undefined)),
        query(database.url, 'SELECT pg_terminate_backend(pg_backend_pid())'),
      ].map((failing) => failing.catch((error) => error)),
    );
    expect(errors.map(isConnectionError)).toEqual([false, false, true]);
  });

  it("takes the end of a frozen process's transaction for an outage", async () => {
    const client = await database.pool.connect();
    const ended = once(client, 'error');
    await client.query('BEGIN; SET idle_in_transaction_session_timeout = 1');
    const [error] = await ended;
    client.release(true);
    expect([error.code, isConnectionError(error)]).toEqual(['25P03', true]);
  });

  it('tells listeners to look again after a lost connection, and goes on signalling', async () => {
    const heard = [];
    database.signals.on('greeting').subscribe((subject) => heard.push(subject));
    await eventually(async () => {
      await database.pool.query(`SELECT ${signalSql('greeting', "'before'")}`);
      expect(heard).toContain('before');
    });
    heard.length = 0;
    await query(
      database.url,
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE datname = current_database() AND application_name LIKE 'millrace %'`,
    );
    await eventually(() => expect(heard).toContain(null));
    await database.pool.query(`SELECT ${signalSql('greeting', "'a b'")}`);
    await eventually(() => expect(heard).toContain('a b'));
  });
});
