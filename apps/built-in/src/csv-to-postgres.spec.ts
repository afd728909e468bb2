import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTestDatabase, query } from '@millrace/testing';
import { scratchFiles } from '../../../libs/batch/src/fixtures/helpers.js';
import { createStore, programs } from '../../../libs/batch/src/fixtures/processes.js';

const app = join(__dirname, '../../../dist/csv-to-postgres.js');
const file = scratchFiles();
const startProgram = programs();
let store, scratch;
beforeAll(
  async () => ([store, scratch] = await Promise.all([createStore(), createTestDatabase()])),
);

const load = (path, table, ...args) =>
  startProgram(app, ['--file', path, `--table=${table}`, ...args], {
    MILLRACE_BATCH_DATABASE_URL: store.taskUrl,
    MILLRACE_SCRATCH_DATABASE_URL: scratch,
  }).ended;
const rowsOf = async (table) =>
  (await query(scratch, `SELECT t::text FROM ${table} t`)).map(({ t }) => t);
const failure = (pattern) => ({ code: 1, output: expect.stringMatching(pattern) });

it('names the batch library, by which the launcher knows to give it the database', () => {
  expect(readFileSync(app, 'utf8')).toContain('millrace/batch');
});

it('refuses to load a file twice, and loads a new file of the same name', async () => {
  const path = file('Order ID;Zip\n1;01234\n', 'daily.csv');
  expect((await load(path, 'daily', '--create-table')).code).toBe(0);
  expect(await load(path, 'daily')).toMatchObject(failure(/already complete/));
  file('zip,order_id\n,2\n', 'daily.csv');
  expect((await load(path, 'daily', '--create-table')).code).toBe(0);
  expect(await query(scratch, 'TABLE daily')).toEqual([
    { order_id: '1', zip: '01234' },
    { order_id: '2', zip: null },
  ]);
});

it('resumes a failed load with other options, and not with an edited file', async () => {
  await query(scratch, 'CREATE TABLE sales (id int, total numeric, day date)');
  const content = 'id;total;day\n1;1;2024-01-31\n2;2,50;01.02.2024\nthree;3;\n4;;\n';
  const path = file(content, 'sales.csv');
  expect(await load(path, 'sales', '--chunk-size=1')).toMatchObject(failure(/line 3.*--decimal/));
  file(content.replace('2,50', '2.50'), 'sales.csv');
  expect(await load(path, 'sales')).toMatchObject(failure(/has changed since/));
  file(content, 'sales.csv');
  const options = ['--decimal=,', '--date-format=dd.MM.yyyy', 'skip-limit=1'];
  expect((await load(path, 'sales', ...options)).code).toBe(0);
  expect(await rowsOf('sales')).toEqual(['(1,1,2024-01-31)', '(2,2.50,2024-02-01)', '(4,,)']);
});

it('loads ids as pandas writes them, and a word for NULL', async () => {
  await query(scratch, 'CREATE TABLE frame (id bigint, total numeric)');
  const path = file('id,total\n9007199254740993.0,NA\n', 'frame.csv');
  expect((await load(path, 'frame', '--null-value=NA')).code).toBe(0);
  expect(await rowsOf('frame')).toEqual(['(9007199254740993,)']);
});

it('takes a corrected file as new if nothing of the old one was loaded', async () => {
  await query(scratch, 'CREATE TABLE narrow (id int)');
  const path = file('id,extra\n1,x\n', 'narrow.csv');
  expect(await load(path, 'narrow')).toMatchObject(failure(/"extra", which is not a column/));
  file('id,other\n2,x\n', 'narrow.csv');
  expect((await load(path, 'narrow', '--ignore-extra-columns')).code).toBe(0);
  expect(await load(path, 'narrow')).toMatchObject(failure(/already complete/));
  expect(await rowsOf('narrow')).toEqual(['(2)']);
});

it("keeps the target's password out of its output, its rows and its events", async () => {
  const target = new URL(store.taskUrl);
  target.pathname = new URL(scratch).pathname;
  const { output } = await load(file('a\n1\n'), 'absent', '--target', target.href);
  expect(output).toMatch(/has no table "absent".*--create-table/s);
  const tables = ['execution', 'app_argument', 'job_parameter', 'job_execution', 'outbox'];
  const stored = await Promise.all(
    tables.map((name) => query(store.url, `TABLE millrace.${name}`)),
  );
  expect(JSON.stringify(stored)).toContain(target.username);
  expect(output + JSON.stringify(stored)).not.toContain(target.password);
});
