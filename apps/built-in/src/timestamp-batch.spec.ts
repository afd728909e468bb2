import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { query } from '@millrace/testing';
import { createStore, programs } from '../../../libs/batch/src/fixtures/processes.js';

const app = join(__dirname, '../../../dist/timestamp-batch.js');
const startProgram = programs();

it('runs its two jobs anew at every launch', async () => {
  const { url, taskUrl } = await createStore();
  const launch = () =>
    startProgram(app, ["--format='year' yyyy"], { MILLRACE_BATCH_DATABASE_URL: taskUrl }).ended;
  expect((await launch()).output).toMatch(/Job1 was run with date year \d{4}\n.*Job2 was run/s);
  expect((await launch()).code).toBe(0);
  expect(await query(url, 'SELECT job_name FROM millrace.job_instance ORDER BY position')).toEqual(
    ['job1', 'job2', 'job1', 'job2'].map((job_name) => ({ job_name })),
  );
  expect(readFileSync(app, 'utf8')).toContain('millrace/batch');
});
