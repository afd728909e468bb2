import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stopJobExecution } from '@millrace/batch-store';
import { createTestDatabase, eventually, query } from '@millrace/testing';
import pg from 'pg';
import { range, scratchFiles } from '../fixtures/helpers.js';
import { createStore, programs } from '../fixtures/processes.js';

const COUNT = 300;
const wanted = range(COUNT).filter((n) => n % 97 !== 0);
const file = scratchFiles();
const startProgram = programs();
let store, target;
let copies = 0;
beforeAll(async () => ([store, target] = await Promise.all([createStore(), createTestDatabase()])));

const inStore = (text, ...values) => query(store.url, text, values);

/** A new instance of the fixture's job, which copies to a table in another database or to a file. */
async function copyTo(kind) {
  const name = `copy_${++copies}`;
  const path = file(undefined, `${name}/numbers.csv`);
  if (kind === 'table') await query(target, `CREATE TABLE ${name} (n int)`);
  const to = kind === 'table' ? [`--to=${target}`, `--table=${name}`] : [`--to=${path}`];
  const ofJob = `JOIN millrace.job_parameter USING (job_execution_id)
    WHERE parameter_name = 'copy' AND parameter_value = '${name}'`;
  return {
    start: (env = {}, more = []) =>
      startProgram(
        join(__dirname, '../fixtures/copy-numbers.mjs'),
        [...to, `--count=${COUNT}`, `copy=${name}`, ...more],
        { MILLRACE_BATCH_DATABASE_URL: store.taskUrl, ...env },
      ),
    async numbers() {
      if (kind === 'table')
        return (await query(target, `TABLE ${name} ORDER BY n`)).map(({ n }) => n);
      expect(readdirSync(dirname(path))).toEqual(['numbers.csv']);
      return readFileSync(path, 'utf8').trim().split('\n').slice(1).map(Number);
    },
    jobs: () =>
      inStore(`SELECT job_execution_id::int AS id, status, state, liveness_lock,
          (SELECT sum(write_count)::int FROM millrace.step_execution s
           WHERE s.job_execution_id = j.job_execution_id) AS written
        FROM millrace.job_execution j JOIN millrace.task_job USING (job_execution_id)
        JOIN millrace.execution e ON e.id = task_execution_id ${ofJob} ORDER BY 1`),
    skipped: () =>
      inStore(`SELECT item FROM millrace.skipped_item JOIN millrace.step_execution
        USING (step_execution_id) ${ofJob} ORDER BY step_execution_id, ordinal`),
  };
}

const endSession = ({ liveness_lock }) =>
  inStore(
    `SELECT pg_terminate_backend(pid, 30000) FROM pg_locks
     WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = $1`,
    liveness_lock,
  );

/** The server takes a moment to notice that a killed process's connection has closed. */
async function killed(run) {
  expect((await run.ended).signal).toBe('SIGKILL');
  const locks = `SELECT FROM pg_locks WHERE locktype = 'advisory'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;
  await eventually(async () => expect(await inStore(locks)).toEqual([]));
}

async function launchedTask() {
  const [{ id }] = await inStore(`INSERT INTO millrace.execution (id, kind, name, state)
    VALUES (nextval('task_seq'), 'process', 'copy', 'running') RETURNING id`);
  return { MILLRACE_EXECUTION_ID: id };
}

async function paused(copy, env = {}) {
  const run = copy.start({ PAUSE_AT: 55, ...env });
  await eventually(async () => expect((await copy.jobs()).at(-1)?.written).toBe(50));
  return run;
}

describe.each(['table', 'file'])('writing to a %s', (kind) => {
  it('has each row and each skip once, with true counts, after SIGKILL at any point', async () => {
    const copy = await copyTo(kind);
    for (const item of [1, 45, 101, 111, 204]) {
      await killed(copy.start({ SIGNAL: 'SIGKILL', AT_ITEM: item }));
    }
    await killed(copy.start({ AFTER_STEP: true }));
    expect((await copy.start().ended).code).toBe(0);

    expect(await copy.numbers()).toEqual(wanted);
    expect(await copy.skipped()).toEqual([97, 194, 291].map((n) => ({ item: `{"n":${n}}` })));
    const jobs = await copy.jobs();
    expect(jobs.map(({ status, state }) => `${status} ${state}`)).toEqual([
      ...Array(6).fill('FAILED failed'),
      'COMPLETED completed',
    ]);
    expect(jobs.reduce((sum, { written }) => sum + written, 0)).toBe(wanted.length);
  });

  it('takes nothing from a frozen worker that wakes after its successor', async () => {
    const copy = await copyTo(kind);
    const frozen = copy.start({ SIGNAL: 'SIGSTOP', AT_ITEM: 55 });
    await eventually(() => expect(frozen.output()).toContain('signalled'));
    expect((await copy.start().ended).output).toMatch(/already running/);
    // This is what the server does by itself once the session has been silent for long enough.
    await endSession((await copy.jobs())[0]);
    expect((await copy.start().ended).code).toBe(0);
    frozen.child.kill('SIGCONT');
    expect(await frozen.ended).toMatchObject({
      code: 1,
      output: expect.stringMatching(/elsewhere/),
    });
    expect(await copy.numbers()).toEqual(wanted);
    expect(await copy.jobs()).toMatchObject([{ status: 'FAILED' }, { status: 'COMPLETED' }]);
  });
});

it('outlives a lost connection and being taken for dead, and stops on SIGTERM', async () => {
  const [copy, task] = [await copyTo('table'), await launchedTask()];
  const run = await paused(copy, task);
  await endSession((await copy.jobs())[0]);
  await inStore(
    `UPDATE millrace.execution SET state = 'lost' WHERE id = $1`,
    task.MILLRACE_EXECUTION_ID,
  );
  await eventually(async () => expect(await copy.jobs()).toMatchObject([{ status: 'STARTED' }]));
  run.child.kill('SIGTERM');
  expect((await run.ended).code).toBe(143);
  expect(await copy.jobs()).toMatchObject([{ status: 'STOPPED', written: 60 }]);
});

it('stops on request, stays stopped for a retry, and restarts with the stored parameters', async () => {
  const [copy, task] = [await copyTo('table'), await launchedTask()];
  const run = await paused(copy, task);
  const [{ id }] = await copy.jobs();
  const pool = new pg.Pool({ connectionString: store.url });
  await stopJobExecution(pool, id).finally(() => pool.end());
  expect((await run.ended).code).toBe(143);
  expect((await copy.start({ ...task, MILLRACE_ATTEMPT: 2 }).ended).code).toBe(143);

  const restart = { ...(await launchedTask()), MILLRACE_RESTART_JOB_EXECUTION_ID: id };
  expect((await copy.start(restart, ['--count=1']).ended).code).toBe(0);
  expect(await copy.jobs()).toMatchObject([{ status: 'STOPPED' }, { status: 'COMPLETED' }]);
  expect(await copy.numbers()).toEqual(wanted);
});

it('resumes its own job in a retry, and does not repeat it once complete', async () => {
  const [copy, task] = [await copyTo('table'), await launchedTask()];
  await killed(copy.start({ ...task, SIGNAL: 'SIGKILL', AT_ITEM: 55 }));
  for (const attempt of [2, 3]) {
    const retry = copy.start({ ...task, MILLRACE_ATTEMPT: attempt }, [`time=${attempt}`]);
    expect((await retry.ended).code).toBe(0);
  }
  expect(await copy.jobs()).toHaveLength(2);
  expect(await copy.numbers()).toEqual(wanted);
});

it('sends events where its properties say, and starts no job for a reserved destination', async () => {
  const copy = await copyTo('file');
  const to = (name) => [`--spring.cloud.stream.bindings.job-execution-events.destination=${name}`];
  expect((await copy.start({}, to('task-events')).ended).output).toMatch(/name is reserved/);
  expect(await copy.jobs()).toEqual([]);
  await copy.start({}, to('my-jobs')).ended;
  expect(
    await inStore(`SELECT body::json->>'status' AS status FROM millrace.outbox
      WHERE destination = 'my-jobs' ORDER BY id`),
  ).toEqual([{ status: 'STARTED' }, { status: 'COMPLETED' }]);
});

it('finds the private database through the data directory, or says what is missing', async () => {
  const copy = await copyTo('file');
  const env = { MILLRACE_BATCH_DATABASE_URL: '', MILLRACE_DATA_DIR: dirname(file()) };
  expect(await copy.start(env).ended).toMatchObject({
    code: 1,
    output: expect.stringMatching(/millrace up/),
  });
  const unmigrated = await copy.start({ ...env, MILLRACE_DATABASE_URL: target }).ended;
  expect(unmigrated.output).toMatch(/not Millrace's/);
  file(`${store.taskUrl}\n`, 'batch-database-url');
  expect((await copy.start(env).ended).code).toBe(0);
});
