import * as store from '@millrace/batch-store';
import { createTestDatabase } from '@millrace/testing';
import pg from 'pg';
import { Database } from '../index.js';

let database, db;
let names = 0;
beforeAll(async () => {
  database = await Database.open(await createTestDatabase());
  db = database.pool;
});
afterAll(() => database.close());

const rows = async (text, ...values) => (await db.query(text, values)).rows;
const setState = (id, state) =>
  rows('UPDATE millrace.execution SET state = $2 WHERE id = $1', id, state);
const statusOf = async (job) => (await store.getJobExecution(db, job.id)).status;

async function task() {
  const [{ id }] = await rows(`INSERT INTO millrace.execution (id, kind, name, state)
    VALUES (nextval('task_seq'), 'process', 'task', 'running') RETURNING id`);
  return id;
}

async function start(options = {}) {
  return store.startJobExecution(db, {
    jobName: `job-${++names}`,
    parameters: store.parseJobArguments(['day=monday']),
    taskExecutionId: await task(),
    ...options,
  });
}

const again = ({ jobName, parameters }, options = {}) => start({ jobName, parameters, ...options });

describe('job parameters', () => {
  it.each([
    [[], 'd41d8cd98f00b204e9800998ecf8427e'],
    [['run.id(long)=1', '-note=x', '--option=y'], '947cce338b790a4bb6cf8425e98bcf94'],
    [['run.id=7,java.lang.Long', 'file=in.csv'], '8f18748b80c28335879caeda6266e23a'],
  ])('%j have the key that Spring Batch 5 gives them', (args, key) => {
    expect(store.jobKey(store.parseJobArguments(args))).toBe(key);
  });

  it('keep commas and equals signs in a value', () => {
    expect(store.parseJobArguments(['q=a,b=c,java.lang.String,false', 'plain'])).toEqual([
      { name: 'q', type: 'java.lang.String', value: 'a,b=c', identifying: false },
    ]);
  });
});

describe('starting a job', () => {
  it('restarts a failed instance with its context, and refuses it once complete', async () => {
    const first = await start();
    const context = { long: 'x'.repeat(3000), nul: '\0' };
    await store.updateJobExecutions(db, [{ id: first.id, status: 'FAILED', context }]);
    await expect(again(first, { restartable: false })).rejects.toThrow(/not restartable/);
    const second = await again(first);
    expect(second).toMatchObject({ instanceId: first.instanceId, status: 'STARTED', context });
    await store.updateJobExecutions(db, [{ id: second.id, status: 'COMPLETED' }]);
    await expect(again(first)).rejects.toThrow(/already complete/);
  });

  it('lets one of many simultaneous launches have the instance', async () => {
    const results = await Promise.allSettled([1, 2, 3, 4].map(() => start({ jobName: 'race' })));
    expect(results.map((result) => result.reason?.code ?? 'started').sort()).toEqual([
      ...Array(3).fill('JOB_EXECUTION_ALREADY_RUNNING'),
      'started',
    ]);
  });

  it('gives simultaneous launches a run id each', async () => {
    const options = { jobName: 'counted', parameters: [], increment: true };
    const jobs = await Promise.all([1, 2, 3, 4].map(() => start(options)));
    expect(jobs.map((job) => job.parameters[0].value).sort()).toEqual(['1', '2', '3', '4']);
  });

  it('runs a completed instance without parameters again only if asked to', async () => {
    const job = await start({ parameters: [] });
    await store.updateJobExecutions(db, [{ id: job.id, status: 'COMPLETED' }]);
    await expect(again(job)).rejects.toThrow(/already complete/);
    expect((await again(job, { rerunUnidentified: true })).instanceId).toBe(job.instanceId);
  });

  it('stops a running job, abandons a stopping one, and then refuses its instance', async () => {
    const job = await start();
    await expect(store.abandonJobExecution(db, job.id)).rejects.toThrow(/cannot be abandoned/);
    expect(await store.stopJobExecution(db, job.id)).toMatchObject({
      status: 'STOPPING',
      version: job.version + 1,
    });
    expect((await store.abandonJobExecution(db, job.id)).status).toBe('ABANDONED');
    await expect(store.stopJobExecution(db, job.id)).rejects.toThrow(/nothing to stop/);
    await expect(again(job)).rejects.toThrow(/was abandoned/);
  });
});

describe('a job whose process is gone', () => {
  it.each([
    ['failed', 'FAILED'],
    ['lost', 'FAILED'],
    ['queued', 'FAILED'],
    ['stopped', 'STOPPED'],
  ])('ends when its task execution becomes %s', async (state, status) => {
    const job = await start();
    const [done] = await store.startStepExecutions(db, [
      { jobExecutionId: job.id, stepName: 'done' },
      { jobExecutionId: job.id, stepName: 'busy' },
    ]);
    await store.updateStepExecutions(db, [{ id: done.id, status: 'COMPLETED', readCount: 3 }]);
    await setState(job.taskExecutionId, state);
    expect(await statusOf(job)).toBe(status);
    expect(await store.findStepExecutions(db, [job.id])).toMatchObject([
      { stepName: 'done', status: 'COMPLETED', readCount: 3 },
      { stepName: 'busy', status, exitCode: status, endTime: expect.anything() },
    ]);
  });

  it('comes back if it was only taken for dead, unless it has been restarted', async () => {
    const job = await start();
    await setState(job.taskExecutionId, 'lost');
    expect(await store.confirmJobAlive(db, job.id)).toBe('STARTED');
    await setState(job.taskExecutionId, 'queued');
    await again(job);
    await expect(store.confirmJobAlive(db, job.id)).rejects.toThrow(/restarted elsewhere/);
    expect(await statusOf(job)).toBe('FAILED');
  });

  it('is failed, with its own task execution, once its lock is free', async () => {
    const session = new pg.Client(database.url);
    await session.connect();
    const livenessLock = 2 ** 45 + 7;
    await session.query('SELECT pg_advisory_lock($1)', [livenessLock]);
    const [{ id }] = await rows(`INSERT INTO task_execution (task_execution_id, start_time)
      VALUES (nextval('task_seq'), localtimestamp) RETURNING task_execution_id AS id`);
    const job = await start({ livenessLock, taskExecutionId: id });
    await store.endDeadJobs(db);
    expect(await statusOf(job)).toBe('STARTED');
    await session.query('SELECT pg_advisory_unlock_all()');
    await session.end();
    await store.endDeadJobs(db);
    expect(await statusOf(job)).toBe('FAILED');
    expect(await rows('SELECT state FROM millrace.execution WHERE id = $1', id)).toEqual([
      { state: 'failed' },
    ]);
  });
});

it('removes an instance with the last of its executions', async () => {
  const first = await start();
  const [step] = await store.startStepExecutions(db, [{ jobExecutionId: first.id, stepName: 's' }]);
  const skip = { stepExecutionId: step.id, ordinal: 1, phase: 'read', item: 'x', reason: 'bad' };
  await store.addSkippedItems(db, [skip, skip]);
  expect(await store.findSkippedItems(db, step.id)).toEqual([skip]);
  await setState(first.taskExecutionId, 'failed');
  const second = await again(first);
  const instances = () =>
    rows('SELECT FROM millrace.job_instance WHERE job_name = $1', first.jobName);

  await store.removeJobsOfTasks(db, [first.taskExecutionId]);
  expect(await store.findSkippedItems(db, step.id)).toEqual([]);
  expect(await instances()).toHaveLength(1);
  await store.removeJobsOfTasks(db, [second.taskExecutionId]);
  expect(await instances()).toEqual([]);
});

it("keeps each Spring generation's instances and ids apart", async () => {
  const sequences = { batch: 'job', boot3_batch: 'job', boot4_batch: 'job_instance' };
  for (const [prefix, sequence] of Object.entries(sequences)) {
    await rows(`INSERT INTO ${prefix}_job_instance (job_instance_id, job_name, job_key, version)
      VALUES (nextval('${prefix}_${sequence}_seq'), 'same', 'key', 0)`);
    expect(await rows(`SELECT job_name FROM ${prefix}_job_instance`)).toEqual([
      { job_name: 'same' },
    ]);
  }
});

describe('publishing batch events', () => {
  const publish = (destination) =>
    store.publishBatchEvents(db, [{ destination, key: '1', body: 'text' }]);

  it('adds them to the outbox', async () => {
    await publish('chunk-events');
    expect(await rows('SELECT destination, body FROM millrace.outbox')).toEqual([
      { destination: 'chunk-events', body: 'text' },
    ]);
  });

  it.each(['task-launch-requests', 'task-events', 'millrace-launches'])('refuses %s', (name) =>
    expect(publish(name)).rejects.toThrow(/reserved/),
  );

  it("follows Spring's switches and bindings", () => {
    expect(
      store.batchDestinations({
        'spring.cloud.task.batch.events.chunk.enabled': 'false',
        'spring.cloud.task.batch.events.skip.enabled': 'true',
        'spring.cloud.stream.bindings.step-execution-events.destination': 'steps',
      }),
    ).toEqual({
      'job-execution': 'job-execution-events',
      'step-execution': 'steps',
      skip: 'skip-events',
    });
    expect(store.batchDestinations({ 'spring.cloud.task.batch.events.enabled': 'false' })).toEqual(
      {},
    );
  });
});
