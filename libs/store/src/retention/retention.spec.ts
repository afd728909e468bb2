import { parseJobArguments, startJobExecution } from '@millrace/batch-store';
import { createTestDatabase } from '@millrace/testing';
import { Database, expiredRuns, removeExpiredRuns } from '../index.js';

const DAY_MS = 86_400_000;

let database;
beforeAll(async () => {
  database = await Database.open(await createTestDatabase());
});
afterAll(() => database.close());
beforeEach(() => rows('DELETE FROM millrace.execution'));

const rows = async (text, ...values) => (await database.pool.query(text, values)).rows;
const remaining = async () =>
  (await rows('SELECT id FROM millrace.execution ORDER BY id')).map(({ id }) => id);

async function run({
  name = 'a',
  state = 'completed',
  days = 9,
  ...rest
}: Record<string, unknown> = {}) {
  const [{ id }] = await rows(
    `INSERT INTO millrace.execution
       (id, kind, name, state, created_at, ended_at, parent_id, launcher_id, idempotency_key)
     SELECT nextval('task_seq'), 'process', $1, $2, at, CASE WHEN $2 <> 'running' THEN at END, $4, $5, $6
     FROM (SELECT now() - $3 * interval '1 day' AS at) t RETURNING id`,
    ...[name, state, days, rest.parent, rest.launcher, rest.key],
  );
  return id;
}

async function retain(policy) {
  for await (const ids of expiredRuns(database.pool, policy))
    await removeExpiredRuns(database, ids);
  return remaining();
}

it('removes by age, in as many batches as it takes', async () => {
  await Promise.all(Array.from({ length: 450 }, () => run({ state: 'failed' })));
  const kept = [await run({ days: 1 }), await run({ state: 'running' })];
  expect(await retain({ age: 7 * DAY_MS })).toEqual(kept);
});

it("counts each task's finished runs, and takes their steps along", async () => {
  await run({ name: 'step', parent: await run() });
  const [second, other] = [await run(), await run({ name: 'b' })];
  const steps = [];
  while (steps.length < 3) steps.push(await run({ name: 'step', parent: second }));
  const later = [await run(), await run({ state: 'running' })];
  expect(await retain({ count: 2 })).toEqual([second, other, ...steps, ...later]);
});

it('leaves what may still be running, with its family, and a fresh idempotency key', async () => {
  const parent = await run({ state: 'failed' });
  const kept = [
    parent,
    await run({ parent, state: 'running' }),
    await run({ state: 'lost', launcher: 'away' }),
    await run({ key: 'fresh', days: 0 }),
  ];
  await run({ state: 'lost' });
  await run({ key: 'stale' });
  kept.push(await run());
  expect(await retain({ count: 1 })).toEqual(kept);
});

describe('with batch jobs', () => {
  async function job(jobName, status, args = ['day=1'], options = {}) {
    const taskExecutionId = await run();
    const parameters = parseJobArguments(args);
    const started = await startJobExecution(database.pool, {
      jobName,
      parameters,
      taskExecutionId,
      ...options,
    });
    await rows(
      'UPDATE millrace.job_execution SET status = $2 WHERE job_execution_id = $1',
      started.id,
      status,
    );
    return { id: taskExecutionId, parameters: started.parameters };
  }
  const remove = async (...jobs) =>
    (
      await removeExpiredRuns(
        database,
        jobs.map(({ id }) => id),
      )
    ).count;

  it('removes the rows of a completed instance, which still cannot run again', async () => {
    expect(await remove(await job('done', 'FAILED'), await job('done', 'COMPLETED'))).toBe(2);
    expect(await rows(`SELECT FROM millrace.job_instance WHERE job_name = 'done'`)).toEqual([]);
    await expect(job('done', 'COMPLETED')).rejects.toThrow(/already complete/);
    await job('done', 'COMPLETED', ['day=2']);
  });

  it('lets an instance that never completed start afresh', async () => {
    expect(await remove(await job('gave-up', 'FAILED'))).toBe(1);
    await expect(job('gave-up', 'COMPLETED')).resolves.toBeDefined();
  });

  it('keeps what a restart reads, and the success that follows a failure which stays', async () => {
    const failures = [await job('retried', 'FAILED'), await job('retried', 'FAILED')];
    expect(await remove(failures[0])).toBe(0);
    const success = await job('retried', 'COMPLETED');
    expect(await remove(success)).toBe(0);
    expect(await remove(...failures)).toBe(2);
  });

  it('keeps the newest run.id, so that the next is not one that was used', async () => {
    const counted = () => job('counted', 'COMPLETED', [], { increment: true });
    expect(await remove(await counted(), await counted())).toBe(1);
    expect((await counted()).parameters).toMatchObject([{ name: 'run.id', value: '3' }]);
  });

  it('keeps the one instance of a job without identifying parameters', async () => {
    expect(await remove(await job('bare', 'COMPLETED', []))).toBe(0);
  });
});
