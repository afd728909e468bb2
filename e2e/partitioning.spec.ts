import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually, query, TestServer } from '@millrace/testing';
import { listen, reaches, until } from './fixtures/observe.js';

const ALL = '1\n2\n3\n4\n';

let server;

function serverWithLimit(limit) {
  beforeAll(async () => {
    server = await TestServer.start({ args: ['--max-concurrent-tasks', String(limit)] });
    const uri = pathToFileURL(join(__dirname, 'fixtures/partitioned-job.mjs')).href;
    await server.client.apps.register({ type: 'task', name: 'numbers', uri });
    await server.client.tasks.create({ name: 'numbers', definition: 'numbers' });
  });
  afterAll(() => server.stop());
}

/** One instance of the fixture's job, with the given marker files in its folder. */
function instance(...markers) {
  const folder = mkdtempSync(join(server.folder, 'job-'));
  const path = (name) => join(folder, name);
  for (const marker of markers) writeFileSync(path(marker), '');
  return {
    remove: (...names) => names.forEach((name) => rmSync(path(name))),
    has: (name) => existsSync(path(name)),
    output: (name) => readFileSync(path(`${name}.jsonl`), 'utf8'),
    pidOf: (name) =>
      eventually(async () => {
        const pid = Number(readFileSync(path(`${name}.pid`), 'utf8'));
        expect(pid).toBeGreaterThan(0);
        return pid;
      }),
    async launch(options = {}, deploymentProps = {}) {
      const args = [`--folder=${folder}`, `--options=${JSON.stringify(options)}`];
      const request = { name: 'numbers', args, deploymentProps, whenFull: 'queue' };
      return (await server.client.tasks.launch(request)).executionId;
    },
  };
}

const ended = async (id) => ({
  ...(await server.client.executions.wait(id)),
  log: await server.client.executions.log(id),
});
const workersOf = async (id) =>
  (await server.client.executions.list({ parentExecutionId: id })).items.sort(
    (a, b) => a.executionId - b.executionId,
  );
const stepsOf = async (id) =>
  (
    await query(
      server.databaseUrl,
      `SELECT concat_ws(' ', step_name, status, write_count) AS step FROM native_batch_step_execution
       JOIN task_task_batch USING (job_execution_id)
       WHERE task_execution_id = ${id} AND step_name NOT IN ('before', 'after')
       ORDER BY step_execution_id`,
    )
  ).map(({ step }) => step);

describe('with slots to spare', () => {
  serverWithLimit(20);

  it.each([false, true])('tells workers their steps (as variables: %s)', async (asEnv) => {
    const job = instance();
    const options = {
      ...{ defaultArgsAsEnv: asEnv, applicationName: 'app', variables: { COLOUR: 'red' } },
      deploymentProperties: { 'spring.cloud.deployer.memory': '64m' },
    };
    const id = await job.launch(options, { 'deployer.numbers.priority': '7' });
    expect(await ended(id)).toMatchObject({ state: 'completed' });
    expect(await stepsOf(id)).toEqual([
      'all COMPLETED 8',
      'write:a COMPLETED 4',
      'write:b COMPLETED 4',
    ]);
    const [worker] = await workersOf(id);
    expect(worker).toMatchObject({
      taskName: 'app_numbers_write:a',
      priority: 7,
      deploymentProperties: { memory: '64m' },
    });
    const { args, env } = JSON.parse((await ended(worker.executionId)).log.split('\n')[0]);
    expect(env.COLOUR).toBe('red');
    const told = asEnv
      ? [env.SPRING_CLOUD_TASK_STEP_NAME, env.SPRING_CLOUD_TASK_EXECUTIONID]
      : ['step-name', 'executionid'].map(
          (name) =>
            args.find((arg) => arg.startsWith(`--spring.cloud.task.${name}=`)).split('=')[1],
        );
    expect(told).toEqual(['write', String(worker.executionId)]);
  });

  it('fails the partition of a worker that dies, and restarts only that one', async () => {
    const job = instance('a.die');
    const first = await job.launch();
    expect(await ended(first)).toMatchObject({
      state: 'failed',
      log: expect.stringMatching(/1 of 2 partitions failed. write:a: .*killed by SIGKILL/),
    });
    const second = await job.launch({ gridSize: 3 });
    expect(await ended(second)).toMatchObject({ state: 'completed' });
    expect(await stepsOf(second)).toEqual(['all COMPLETED 2', 'write:a COMPLETED 2']);
    expect([job.output('a'), job.output('b')]).toEqual([ALL, ALL]);
  });

  it('resumes a partition in the next attempt of its worker', async () => {
    const job = instance('a.die');
    const deploymentProperties = { retries: '1', 'retry-backoff': '1ms' };
    const id = await job.launch({ gridSize: 1, deploymentProperties });
    expect(await ended(id)).toMatchObject({ state: 'completed' });
    expect(await stepsOf(id)).toEqual([
      'all COMPLETED 4',
      'write:a FAILED 2',
      'write:a COMPLETED 2',
    ]);
    expect(job.output('a')).toBe(ALL);
  });

  it('keeps to maxWorkers, and goes on with the others when one worker is stopped', async () => {
    const job = instance('a.hold');
    const id = await job.launch({ maxWorkers: 1 }, { 'deployer.numbers.retries': '1' });
    await job.pidOf('a');
    const workers = await workersOf(id);
    expect(workers).toHaveLength(1);
    await server.client.executions.stop(workers[0].executionId);
    expect(await ended(id)).toMatchObject({ exitCode: 143 });
    expect(await stepsOf(id)).toEqual([
      'all STOPPED 7',
      'write:a STOPPED 3',
      'write:b COMPLETED 4',
    ]);
  });

  it('stops the workers with their manager, and launches no more', async () => {
    const job = instance('a.hold');
    const id = await job.launch({ maxWorkers: 1 });
    await job.pidOf('a');
    await server.client.executions.stop(id);
    expect(await ended(id)).toMatchObject({ state: 'stopped' });
    expect(await workersOf(id)).toMatchObject([{ state: 'stopped' }]);
    expect(await stepsOf(id)).toEqual(['all STOPPED 3', 'write:a STOPPED 3', 'write:b STOPPED 0']);
  });

  it.each([
    [{ timeoutMs: 300 }, /did not finish within 300 ms/],
    [{ startTimeoutMs: 300 }, /did not begin it within 300 ms/],
  ])('gives up a worker that hangs: %j', async (options, message) => {
    const id = await instance('a.hang').launch({ gridSize: 1, ...options });
    expect(await ended(id)).toMatchObject({ state: 'failed', log: expect.stringMatching(message) });
    expect(await workersOf(id)).toMatchObject([{ state: 'stopped' }]);
  });

  it.each([
    [{ variables: { MILLRACE_URL: 'x' } }, /variable "MILLRACE_URL"/],
    [{ variables: { NODE_OPTIONS: '--version' } }, /variable "NODE_OPTIONS"/],
    [{ deploymentProperties: { 'local.envVarsToInherit': '*' } }, /changes how the program is run/],
    [{ deploymentProperties: { memory: '${secret:X}' } }, /reads a secret/],
  ])('gives a worker no more reach than its manager: %j', async (options, message) => {
    const id = await instance().launch(options);
    expect(await ended(id)).toMatchObject({ state: 'failed', log: expect.stringMatching(message) });
    expect(await workersOf(id)).toEqual([]);
  });

  it('launches one worker for a step execution, however often it is asked', async () => {
    const job = instance('manager.hold');
    const id = await job.launch();
    await job.pidOf('manager');
    const workers = [{ stepExecutionId: 0, stepName: 'write', partitionName: 'z' }];
    const ask = () =>
      server.client.workers.launch(id, { jobExecutionId: 0, jobName: 'numbers', workers });
    expect(await ask()).toEqual(await ask());
    await server.client.executions.stop(id);
    await ended(id);
    await expect(ask()).rejects.toMatchObject({ code: 'NOT_A_MANAGER' });
  });

  it('closes the job and steps of a killed manager with events, and stops its workers', async () => {
    const [jobs, steps] = await Promise.all(
      ['job', 'step'].map((kind) => listen(server.databaseUrl, `${kind}-execution-events`)),
    );
    const job = instance('a.hold');
    const id = await job.launch({ gridSize: 1 });
    await job.pidOf('a');
    process.kill(await job.pidOf('manager'), 'SIGKILL');
    await ended((await workersOf(id))[0].executionId);
    const exitStatus = { exitCode: 'FAILED', exitDescription: expect.stringContaining(` ${id} `) };
    await eventually(async () => {
      const [opening, closing] = jobs.events.slice(-2);
      expect(closing).toMatchObject({ id: opening.id, status: 'FAILED', exitStatus });
      expect(Object.keys(closing).sort()).toEqual(Object.keys(opening).sort());
      expect(closing.stepExecutions).toMatchObject([{ stepName: 'before' }, {}, { writeCount: 2 }]);
      const [first, last] = [steps.events[0], steps.events.at(-1)];
      expect(last).toMatchObject({ stepName: 'write:a', status: 'FAILED', exitStatus });
      expect(Object.keys(last).sort()).toEqual(Object.keys(first).sort());
    }).finally(() => Promise.all([jobs.close(), steps.close()]));
  });
});

describe('under a limit of 1', () => {
  serverWithLimit(1);
  const running = async () =>
    (await (await server.fetch('/tasks/executions/current')).json())[0].runningExecutionCount;

  it('finishes three partitioned jobs', async () => {
    const ids = await Promise.all([instance(), instance(), instance()].map((job) => job.launch()));
    const results = await Promise.all(ids.map(ended));
    expect(results.map(({ state }) => state)).toEqual(['completed', 'completed', 'completed']);
  });

  it('gives the manager the next free slot, and none before it is free', async () => {
    const [first, second] = ['first', 'second'].map((name) => join(server.folder, name));
    await server.script('wait', until('$1').replaceAll("'", '"'));
    const job = instance('a.hold', 'after.hold');
    const id = await job.launch({ gridSize: 1 });
    await job.pidOf('a');
    const waitFor = async (file) =>
      (await server.client.tasks.launch({ name: 'wait', args: [file], whenFull: 'queue' }))
        .executionId;
    const [ahead, behind] = [await waitFor(first), await waitFor(second)];
    job.remove('a.hold');
    await reaches(server, ahead, 'running');
    await eventually(async () =>
      expect(
        await query(server.databaseUrl, 'SELECT FROM millrace.lent_slot WHERE wanted_at < now()'),
      ).toHaveLength(1),
    );
    expect([job.has('after.pid'), await running()]).toEqual([false, 1]);
    writeFileSync(first, '');
    await job.pidOf('after');
    await reaches(server, behind, 'queued');
    job.remove('after.hold');
    writeFileSync(second, '');
    expect([(await ended(id)).state, (await ended(behind)).state]).toEqual([
      'completed',
      'completed',
    ]);
  });

  it("stops a killed manager's workers, and retries it with its slot", async () => {
    const job = instance('a.hold');
    const retry = { 'deployer.numbers.retries': '1', 'deployer.numbers.retry-backoff': '1ms' };
    const id = await job.launch({}, retry);
    await job.pidOf('a');
    const orphans = await workersOf(id);
    const slotsInAttempt2 = `CREATE TABLE public.seen (slots int);
      CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO public.seen VALUES (NEW.slots); RETURN NULL; END';
      CREATE TRIGGER note AFTER UPDATE ON millrace.execution FOR EACH ROW
        WHEN (NEW.id = ${id} AND OLD.state = 'queued' AND NEW.state = 'starting') EXECUTE FUNCTION note()`;
    await query(server.databaseUrl, slotsInAttempt2);
    process.kill(await job.pidOf('manager'), 'SIGKILL');
    await ended(orphans[0].executionId);
    job.remove('a.hold');
    expect(await ended(id)).toMatchObject({ state: 'completed', attempt: 2 });
    expect(await query(server.databaseUrl, 'TABLE seen')).toEqual([{ slots: 1 }]);
    expect(await ended(orphans[1].executionId)).toMatchObject({ state: 'stopped' });
    expect([job.output('a'), job.output('b')]).toEqual([ALL, ALL]);
  });
});
