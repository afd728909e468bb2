import { randomUUID } from 'node:crypto';
import { createTestDatabase, eventually, query } from '@millrace/testing';
import * as fc from 'fast-check';
import pg from 'pg';
import { chunkJob, failingOnceAt, range, readAll, runUntilComplete } from '../fixtures/helpers.js';
import { iterableReader, postgresReader, postgresWriter } from '../index.js';

let url;
beforeAll(async () => (url = await createTestDatabase()));
const sql = (text) => query(url, text);

const write = (items, writerOptions, options = {}) =>
  chunkJob({
    reader: iterableReader(items),
    writer: postgresWriter({ url, ...writerOptions }),
    ...options,
  });

describe('the writer', () => {
  it('keeps every value as it is, and matches members to columns', async () => {
    await sql(`CREATE SCHEMA "Odd one"; CREATE TABLE "Odd one"."it's" (
      id serial, "Free text" text, at timestamptz, doc jsonb, tags text[], raw bytea)`);
    const freeText = `tab\t line\n\\.\n\\N 'quoted' "too" 😀`;
    const values = { at: new Date(0), doc: [{ a: '\\' }], tags: ['a,"b"\\', null] };
    const process = (item, { context }) => ((context.note = freeText), item);
    const items = [{ freeText: '' }, { freeText, ...values, raw: Buffer.from([0, 255]) }];
    await runUntilComplete(write(items, { table: `Odd one.it's` }, { process }));
    const rows = await sql(`SELECT id, "Free text" AS text, at, doc, tags, encode(raw, 'hex') AS raw
      FROM "Odd one"."it's" ORDER BY id`);
    expect(JSON.stringify(rows)).toBe(
      JSON.stringify([
        { id: 1, text: '', at: null, doc: null, tags: null, raw: null },
        { id: 2, text: freeText, ...values, raw: '00ff' },
      ]),
    );
    expect(await sql('TABLE "Odd one".millrace_checkpoint')).toEqual([]);
  });

  it('upserts, and lets the last item of a key win', async () => {
    await sql(`CREATE TABLE stock (sku text UNIQUE, count int, kept text DEFAULT 'new');
      INSERT INTO stock VALUES ('a', 0, 'old')`);
    const items = ['a', 'b', 'b', null, null, 'a'].map((sku, count) => ({ sku, count }));
    await runUntilComplete(write(items, { table: 'stock', upsertOn: ['sku'] }, { chunkSize: 5 }));
    expect(await sql(`SELECT concat(sku, count, kept) AS row FROM stock ORDER BY count`)).toEqual(
      ['b2new', '3new', '4new', 'a5old'].map((row) => ({ row })),
    );
  });

  it('skips the rows that the table refuses, and no others', async () => {
    await sql('CREATE TABLE positive (n int PRIMARY KEY CHECK (n > 0))');
    const items = [1, -2, 'x', 1, 5].map((n) => ({ n }));
    const { skipped } = await write(items, { table: 'positive' }, { skip: { limit: 9 } }).run();
    expect(skipped.map(({ reason }) => reason).join('\n')).toMatch(/check.*\n.*"x".*\n.*duplicate/);
    expect(await sql('TABLE positive')).toEqual([{ n: 1 }, { n: 5 }]);

    const unknown = await write([{ m: 1 }], { table: 'positive' }, { skip: { limit: 9 } }).run();
    expect(unknown).toMatchObject({ skipped: [], exitMessage: expect.stringMatching(/for "m"/) });
  });

  it('commits no chunk ahead of one that fails, wherever the bad rows are', async () => {
    await sql('CREATE TABLE ordered (place serial, n int CHECK (n > 0))');
    const signs = fc.array(fc.constantFrom(1, 1, 1, 1, 1, -1), { minLength: 12, maxLength: 30 });
    const property = fc.property(signs, fc.nat(3), async (signs, limit) => {
      await sql('TRUNCATE ordered');
      const items = signs.map((sign, at) => ({ n: sign * (at + 1) }));
      const options = { chunkSize: 3, skip: { limit: limit + 3 }, retry: { attempts: 2 } };
      const job = write(items, { table: 'ordered' }, options);
      const runs = [await job.run()];
      while (/skip limit/.test(runs.at(-1).exitMessage)) runs.push(await job.run());
      const good = items.filter(({ n }) => n > 0);
      expect(await sql('SELECT n FROM ordered ORDER BY place')).toEqual(good);
      expect(runs.reduce((sum, { steps }) => sum + steps[0].writeCount, 0)).toBe(good.length);
    });
    await fc.assert(property, { seed: 5, numRuns: 25 });
  });

  it('counts every row that it wrote before a stop', async () => {
    await sql('CREATE TABLE halted (n int)');
    const stop = new AbortController();
    const process = (n) => (n === 50 && stop.abort(), { n });
    const job = write(range(100), { table: 'halted' }, { chunkSize: 5, process });
    const [step] = (await job.run({}, stop)).steps;
    expect(step.status).toBe('STOPPED');
    expect(await sql('TABLE halted')).toHaveLength(step.writeCount);
  });

  it('refuses to resume against a target that has lost its checkpoint', async () => {
    await sql('CREATE TABLE forgetful (n int)');
    const options = { chunkSize: 1, process: failingOnceAt(({ n }) => n === 2) };
    const job = write(
      [{ n: 1 }, { n: 2 }],
      { table: 'forgetful', checkpointTable: 'own' },
      options,
    );
    await job.run();
    await sql('DROP TABLE own');
    expect((await job.run()).exitMessage).toMatch(/holds no checkpoint/);
  });

  describe('with a predecessor that is still there', () => {
    const open = (table, lineage, executionId) =>
      postgresWriter({ url, table }).open({ lineage, step: { executionId } });

    it('lets no lower epoch commit or claim', async () => {
      await sql('CREATE TABLE fenced (n int)');
      const lineage = randomUUID();
      const old = await open('fenced', lineage, 1);
      await old.stage([{ n: 1 }])(() => 'first');
      await sql(`UPDATE millrace_checkpoint SET epoch = 2 WHERE lineage = '${lineage}'`);
      await expect(old.stage([{ n: 2 }])(() => 'second')).rejects.toThrow(/taken over/);
      await old.close(false);
      const successor = await open('fenced', lineage, 3);
      await expect(open('fenced', lineage, 2)).rejects.toThrow(/taken over/);
      await successor.close(false);
      expect(successor.checkpoint).toBe('first');
      expect(await sql('TABLE fenced')).toEqual([{ n: 1 }]);
    });

    it('ends its session if it is stuck in the middle of a chunk', async () => {
      await sql('CREATE TABLE stuck (n int PRIMARY KEY)');
      const blocker = new pg.Client(url);
      await blocker.connect();
      await blocker.query('BEGIN; INSERT INTO stuck VALUES (1)');
      const lineage = randomUUID();
      const old = await open('stuck', lineage, 1);
      const outcome = old
        .stage([{ n: 1 }])(() => 'never')
        .catch((error) => error.message);
      const waiting = `SELECT FROM pg_stat_activity
        WHERE application_name = 'millrace ${lineage} 1' AND wait_event_type = 'Lock'`;
      await eventually(async () => expect(await sql(waiting)).toHaveLength(1));
      const successor = await open('stuck', lineage, 2);
      expect(await outcome).toMatch(/terminat/);
      expect(successor.checkpoint).toBeNull();
      await Promise.all([blocker.end(), old.close(false), successor.close(false)]);
    });
  });
});

describe('the reader', () => {
  beforeAll(() =>
    sql(`CREATE TABLE readings AS SELECT n, n % 3 AS meter, nullif(n, 5) AS gappy,
      timestamp '2024-01-31' + n * interval '1 microsecond' AS at FROM generate_series(1, 30) n`),
  );

  it('gives values that copy to another table unchanged', async () => {
    await sql(`CREATE TABLE odd AS SELECT 1 AS id, '{0.12345678901234567890}'::numeric[] AS amounts,
      '{2027-01-01 00:00:00.000001}'::timestamp[] AS times, '{1 mon}'::interval[] AS spans,
      point(1, 2) AS place, '{"id": 9007199254740993}'::jsonb AS doc; CREATE TABLE same (LIKE odd)`);
    const reader = postgresReader({ url, table: 'odd', key: 'id' });
    await runUntilComplete(write([], { table: 'same' }, { reader }));
    expect(await sql('SELECT t::text FROM same t')).toEqual(await sql('SELECT t::text FROM odd t'));
  });

  it('resumes after its key, to the microsecond', async () => {
    const query = 'SELECT n, meter, at FROM readings WHERE n <= $1;';
    const job = chunkJob({
      reader: postgresReader({ url, query, values: [24], key: ['meter', 'at'], pageSize: 5 }),
      process: failingOnceAt(({ n }) => n % 10 === 0),
      chunkSize: 4,
    });
    await runUntilComplete(job);
    expect(job.written.map(({ n }) => n)).toEqual(range(24).sort((a, b) => (a % 3) - (b % 3)));
    expect(job.written[0]).toEqual({ n: 3, meter: 0, at: '2024-01-31 00:00:00.000003' });
  });

  it.each([
    ['meter', /is not unique/],
    ['gappy', /is null in some row/],
  ])('refuses the key %s, by which it would miss rows', (key, message) =>
    expect(readAll(postgresReader({ url, table: 'readings', key }))).rejects.toThrow(message),
  );
});
