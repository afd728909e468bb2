import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, query, TestServer } from '@millrace/testing';

let server, client;
beforeAll(async () => {
  server = await TestServer.start();
  ({ client } = server);
  // It skips the second of six numbers. Before the fifth it waits for a file, which may tell it to fail.
  const job = `// A millrace/batch job.
    const { existsSync, readFileSync } = require('node:fs');
    import(${JSON.stringify(join(__dirname, '../dist/batch.js'))}).then((batch) => batch.runJob(batch.defineJob({
      name: 'numbers', repeatable: true, parameters: { to: 'string' },
      steps: ({ to }) => [batch.chunkStep({
        name: 'copy', chunkSize: 1, skip: { limit: 1 },
        reader: batch.iterableReader(async function* ({ signal }) {
          yield* [1, 2, 3, 4];
          while (!existsSync(to + '.go') && !signal.aborted) await new Promise((r) => setTimeout(r, 20));
          if (!signal.aborted && readFileSync(to + '.go', 'utf8') === 'fail') process.exit(1);
          yield* [5, 6];
        }),
        process(n) { if (n === 2) throw new Error('unwanted'); return n; },
        writer: batch.jsonLinesWriter({ file: to }),
      })],
    })));`;
  await server.script('numbers', job, 'js');
});
afterAll(() => server.stop());

function output(name) {
  const file = join(server.folder, name);
  return {
    file,
    go: (text = 'on') => writeFileSync(`${file}.go`, text),
    numbers: () => readFileSync(file, 'utf8').replaceAll('\n', ''),
  };
}

async function job(...words) {
  const { code, stdout, stderr } = await server.cli('job', ...words.map(String));
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

const jobOf = (taskExecutionId) =>
  eventually(async () => {
    const { items } = await client.jobs.list({ taskExecutionId });
    expect(items).toHaveLength(1);
    return items[0];
  });

describe('a native job', () => {
  it('shows its progress and skipped items, stops, and goes on where it stopped', async () => {
    const to = output('stopped');
    const { executionId } = await client.tasks.launch({ name: 'numbers', args: [`to=${to.file}`] });
    const { executionId: id, instanceId } = await jobOf(executionId);
    const step = await eventually(async () => {
      const [first] = await client.jobs.steps(id);
      expect(first.stepExecution.skipCount).toBe(1);
      return first.stepExecution;
    });
    const ofStep = ['--id', step.id, '--jobExecutionId', id];
    const progress = await client.jobs.progress(id, step.id);
    expect(progress).toMatchObject({ finished: false, stepExecutionHistory: { count: 0 } });
    expect(progress.readRate).toBeGreaterThan(0);
    expect(await job('execution', 'step', 'skipped', ...ofStep)).toMatch(/process.*2.*unwanted/);
    await expect(client.jobs.restart(id)).rejects.toMatchObject({ code: 'JOB_NOT_RESTARTABLE' });

    const following = server.spawn(['job', 'execution', 'display', String(id), '--follow']);
    await following.printed(/copy: STARTED, read \d.*items\/s/);
    await job('execution', 'stop', id);
    expect((await following.finished).stdout).toMatch(/Execution Status +│ STOPPED/);
    await client.executions.wait(executionId);

    to.go();
    await job('execution', 'restart', '--id', id, '--wait');
    expect(to.numbers()).toBe('13456');
    expect(await job('instance', 'display', instanceId)).toMatch(/COMPLETED[^]*STOPPED/);
    expect(await job('execution', 'step', 'display', ...ofStep)).toMatch(/Process Skip Count +│ 1/);
    expect(await job('execution', 'step', 'progress', ...ofStep)).toContain('STOPPED');
    expect(await job('execution', 'step', 'list', id)).toContain('copy');
    expect((await client.jobs.progress(id, step.id)).stepExecutionHistory.count).toBe(1);
    await expect(client.jobs.restart(id)).rejects.toThrow('already complete');
  });

  it('cannot be restarted once it is abandoned, and the audit trail says so', async () => {
    const to = output('abandoned');
    to.go('fail');
    const { executionId, jobExecutionIds } = await server.run({
      name: 'numbers',
      args: [`to=${to.file}`],
    });
    const [id] = jobExecutionIds;
    await expect(client.jobs.stop(id)).rejects.toMatchObject({ code: 'JOB_EXECUTION_NOT_RUNNING' });
    await job('execution', 'abandon', id);
    expect(await job('execution', 'list', '--status', 'abandoned')).toContain('ABANDONED');
    await expect(client.executions.restart(executionId)).rejects.toThrow('is ABANDONED');
    const audit = await (await server.fetch('/audit-records?actions=UNDEPLOY')).text();
    expect(audit).toContain('ABANDONED');
  });

  it('goes on in its own instance when its composed task is restarted', async () => {
    const to = output('composed');
    to.go('fail');
    await client.tasks.create({ name: 'flow', definition: `timestamp && numbers --to=${to.file}` });
    const first = await server.run({ name: 'flow' });
    to.go();
    const second = await client.executions.restart(first.executionId);
    expect((await client.executions.wait(second.executionId)).state).toBe('completed');
    const [before, after] = await Promise.all(
      [first, second].map(async ({ executionId }) =>
        jobOf((await client.executions.steps(executionId)).steps[1].executionId),
      ),
    );
    expect(after.instanceId).toBe(before.instanceId);
    expect(to.numbers()).toBe('13456');
  });
});

describe("a jar's job", () => {
  /** Records a failed job as a jar does, through Spring's tables. */
  async function recorded(prefix, name, args, parameters) {
    await server.script(name, 'printf "%s\\n" "$@"');
    const { executionId } = await server.run({ name, args });
    const [{ id }] = await query(
      server.databaseUrl,
      `SELECT nextval('${prefix}job_execution_seq')::int AS id`,
    );
    await query(
      server.databaseUrl,
      `INSERT INTO ${prefix}job_instance (job_instance_id, version, job_name, job_key) VALUES (${id}, 0, '${name}', 'k');
       INSERT INTO ${prefix}job_execution (job_execution_id, version, job_instance_id, create_time, start_time, end_time, status, exit_code)
         VALUES (${id}, 2, ${id}, '2024-05-01 10:00', '2024-05-01 10:00', '2024-05-02 11:01:05', 'FAILED', 'FAILED');
       INSERT INTO ${prefix}job_execution_params VALUES ${parameters.map((row) => `(${id}, ${row})`).join()};
       INSERT INTO ${prefix}step_execution (step_execution_id, version, step_name, job_execution_id, status)
         VALUES (${id}, 1, 'load', ${id}, 'FAILED');
       INSERT INTO ${prefix}step_execution_context VALUES (${id}, '{"@class":"java.util.HashMap","rows":["java.lang.Long",5],"batch.taskletType":"org.springframework.batch.core.step.item.ChunkOrientedTasklet"}');
       INSERT INTO task_task_batch VALUES (${executionId}, ${id})`,
    );
    return id;
  }

  async function argumentsOfRestart(id) {
    const { executionId } = await client.jobs.restart(id);
    await client.executions.wait(executionId);
    return (await client.executions.log(executionId)).trim().split('\n');
  }

  it("is shown in SCDF's form, and restarted with Batch 4's arguments", async () => {
    const id = await recorded(
      'batch_',
      'old',
      ['--verbose', 'run=a'],
      [
        `'STRING', 'run', 'a', NULL, 0, 0, 'Y'`,
        `'LONG', 'run.id', '', NULL, 3, 0, 'Y'`,
        `'DATE', 'day', '', '2024-05-01', 0, 0, 'N'`,
      ],
    );
    expect(await client.jobs.get(id)).toMatchObject({
      duration: '25:01:05',
      jobParametersString: 'run=a,run.id(long)=3,-day(date)=2024/05/01',
      restartable: true,
      defined: true,
      jobExecution: {
        jobParameters: { parameters: { 'run.id': { identifying: true, value: 3, type: 'LONG' } } },
      },
    });
    const { stepType, stepExecution } = await client.jobs.step(id, id);
    expect(stepType).toBe('Chunk Oriented Step');
    expect(stepExecution.executionContext.values).toContainEqual({ rows: 5 });
    expect(await argumentsOfRestart(id)).toEqual([
      ...['--verbose', 'run=a'],
      ...['run.id(long)=3', '-day(date)=2024/05/01'],
    ]);
  });

  it("is restarted with Batch 5's arguments, and its password is not shown", async () => {
    const id = await recorded(
      'boot3_batch_',
      'new',
      [],
      [
        `'day', 'java.time.LocalDate', '2024-05-01', 'Y'`,
        `'password', 'java.lang.String', 'pw', 'N'`,
      ],
    );
    expect((await client.jobs.get(id)).jobParameters).toEqual({
      day: '2024-05-01',
      '-password': '******',
    });
    expect(await argumentsOfRestart(id)).toEqual([
      'day=2024-05-01,java.time.LocalDate,true',
      'password=pw,java.lang.String,false',
    ]);
  });

  it('is not restarted if that would begin another instance', async () => {
    const id = await recorded(
      'boot3_batch_',
      'comma',
      [],
      [`'ids', 'java.lang.String', '1,2', 'Y'`],
    );
    await expect(client.jobs.restart(id)).rejects.toThrow('"ids"');
  });

  it('is found by a pattern and by its start', async () => {
    await recorded('boot3_batch_', 'dated', [], [`'n', 'java.lang.Long', '1', 'Y'`]);
    const total = async (filter) => (await client.jobs.list({ name: 'dat%', ...filter })).total;
    expect(await total({ fromDate: '2024-04-29', toDate: '2024-05-03T10:15:30,123' })).toBe(1);
    expect(await total({ fromDate: '2024-05-03' })).toBe(0);
    expect((await client.jobs.instances({ name: 'dat_d' })).items).toMatchObject([
      { jobName: 'dated', jobExecutions: [{ stepExecutionCount: 1 }] },
    ]);
  });
});

it.each([
  ['GET', '/jobs/executions?name=nobody', 404, 'NoSuchJob'],
  ['GET', '/jobs/instances?name=nobody\\', 404, 'NoSuchJob'],
  ['GET', '/jobs/instances/999999', 404, 'NoSuchJobInstance'],
  ['GET', '/jobs/executions/999999/steps', 404, 'NoSuchJobExecution'],
  ['GET', '/jobs/executions?status=SLEEPY', 400, 'MethodArgumentTypeMismatch'],
  ['PUT', '/jobs/executions/1', 400, 'UnsatisfiedServletRequestParameter'],
])('answers %s %s with %d', async (method, path, status, name) => {
  const reply = await server.fetch(path, { method });
  expect([reply.status, (await reply.json())._embedded.errors[0].logref]).toEqual([
    status,
    `${name}Exception`,
  ]);
});
