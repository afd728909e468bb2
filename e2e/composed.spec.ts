import { pathToFileURL } from 'node:url';
import { eventually, TestServer } from '@millrace/testing';
import { defineRun, jobOf, says, stepsOf, WORK } from './fixtures/composed.js';
import { everythingStored, listen, reaches, REPORTER, until } from './fixtures/observe.js';

const SECRET = 'tr0ub4dor';

let server, client;
beforeAll(async () => {
  server = await TestServer.start({
    args: ['--max-concurrent-tasks', '3'],
    env: { MILLRACE_SECRET_DB: SECRET },
  });
  ({ client } = server);
  await server.script('work', WORK);
  await server.script('report', REPORTER, 'js');
});
afterAll(() => server.stop());

const define = (name, text, properties?) => defineRun(server, name, text, properties);
const restart = async (id, options?) =>
  client.executions.wait((await client.executions.restart(id, options)).executionId);
const childReaches = (id, label, state) =>
  eventually(async () => {
    const step = (await stepsOf(server, id))[label];
    expect(step.state).toBe(state);
    return step;
  });

describe('a run', () => {
  it('follows chains and splits, as a job with a step for each child', async () => {
    const [jobs, steps] = await Promise.all(
      ['job', 'step'].map((kind) => listen(server.databaseUrl, `${kind}-execution-events`)),
    );
    const task = await define('plain', 'A && <B || C && D> && E');
    const run = await task.run({ args: ['day=mon'], correlationId: 'ticket' });

    expect(run).toMatchObject({ state: 'completed', exitCode: 0, composed: true });
    expect(task.ran().join('')).toMatch(/^A(BCD|CBD|CDB)E$/);
    const job = await jobOf(server, run.executionId);
    expect(job).toMatchObject({
      status: 'COMPLETED',
      stepExecutionCount: 5,
      jobParameters: { day: 'mon', 'run.id(long)': '1' },
    });
    const { items } = await client.executions.list({ parentExecutionId: run.executionId });
    expect(items.map(({ correlationId }) => correlationId)).toEqual(Array(5).fill('ticket'));
    const first = await client.jobs.step(job.executionId, job.jobExecution.stepExecutions[0].id);
    expect(first.stepExecution.executionContext.values).toContainEqual({
      'task-execution-id': items.find(({ taskName }) => taskName === 'plain-A').executionId,
    });

    await eventually(() => {
      expect(jobs.events.map(({ status }) => status)).toEqual(['STARTED', 'COMPLETED']);
      const ofA = steps.events.filter(({ stepName }) => stepName === 'plain-A_0');
      expect(ofA.map(({ status }) => status)).toEqual(['STARTED', 'COMPLETED']);
      expect(steps.events).toHaveLength(10);
    });
    await Promise.all([jobs.close(), steps.close()]);
  });

  it('fails with the name of the child that failed, once the other branches have ended', async () => {
    const task = await define('failing', '<A || B && C> && D');
    task.does('A', 'exit 3');
    const run = await task.run();
    expect(run).toMatchObject({ state: 'failed', exitCode: 1 });
    expect(run.reason).toMatch(/Step "A" ended with exit code 3.*execution \d+ of failing-A/);
    expect(task.ran().sort()).toEqual(['A', 'B', 'C']);
    expect((await stepsOf(server, run.executionId)).D.state).toBe('skipped');
  });

  it('routes by message, unless told to ignore it', async () => {
    const task = await define('routed', "A 'EMPTY'->B && C");
    task.does('A', says('EMPTY'));
    await task.run();
    await task.run({ deploymentProps: { 'app.A.ignoreExitMessage': 'true' } });
    await task.run({ args: ['--composed-task-arguments=--ignoreExitMessage=true'] });
    await task.run({ deploymentProps: { 'app.A.ignore-exit-message': 'false' } });
    expect(task.ran().join('')).toBe('ABACACAB');
  });

  it('retries a step, and routes by its last attempt', async () => {
    const task = await define('retried', "A 'FAILED'->B && C", {
      'deployer.A.retries': '2',
      'deployer.A.retry-backoff': '1ms',
    });
    task.does('A', '[ "$MILLRACE_ATTEMPT" = 3 ]');
    expect((await task.run()).state).toBe('completed');
    expect(task.ran().join('')).toBe('AAAC');
  });

  it('keeps the graph and the app versions that it began with', async () => {
    const task = await define('kept', 'A && B');
    task.does('A', until(task.gate));
    const id = await task.launch();
    await childReaches(id, 'A', 'running');
    const uri = pathToFileURL(server.file('broken.sh', '#!/bin/sh\nexit 9\n')).href;
    const work = await client.apps.info({ type: 'task', name: 'work' });
    await client.apps.register({ type: 'task', name: 'work', uri, force: true });
    await client.tasks.destroy('kept');
    task.open();
    const { state } = await client.executions.wait(id);
    await client.apps.register({ type: 'task', name: 'work', uri: work.uri, force: true });
    expect([state, task.ran()]).toEqual(['completed', ['A', 'B']]);
  });

  it('runs no more branches at once than the pool size', async () => {
    const task = await define('narrow', '<A || B>');
    task.does('A', until(task.gate));
    const id = await task.launch({ args: ['--split-thread-core-pool-size=1'] });
    await childReaches(id, 'A', 'running');
    expect((await stepsOf(server, id)).B.state).toBe('waiting');
    task.open();
    await reaches(server, id, 'completed');
  });

  it('warns of a property whose label is misspelt', async () => {
    await define('misspelt', 'A && B');
    const deploymentProps = { 'app.a.x': '1', 'app.misspelt.B.x': '2' };
    const { executionId, warnings } = await client.tasks.launch({
      name: 'misspelt',
      deploymentProps,
    });
    expect(warnings).toEqual([expect.stringContaining('app.a.x')]);
    await reaches(server, executionId, 'completed');
  });

  it('fails before any step if an option is wrong', async () => {
    const task = await define('mistaken', 'A && B');
    const run = await task.run({ args: ['--max-wait-time=soon'] });
    expect(run).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('max-wait-time'),
    });
    expect(task.ran()).toEqual([]);
  });
});

describe('what reaches a child', () => {
  it('takes properties and arguments in each of their forms', async () => {
    const task = await define('forms', 'A && B', { 'app.A.saved': '1', 'app.A.both': 'saved' });
    await task.run({
      deploymentProps: {
        'app.*.all': '2',
        'app.A.both': 'short',
        'app.forms.A.both': 'old',
        'app.forms.B.old': '3',
        'app.composed-task-runner.composedTaskProperties': 'app.forms-B.app.B.listed=4',
      },
      args: [
        '--composed-task-arguments="--every=5 --B.only=6"',
        'app.A.0=--routed=7',
        '--app.*.1=plain',
        '--interval-time-between-checks=100',
      ],
    });
    expect(task.argsOf('A').sort()).toEqual(
      ['--saved=1', '--both=short', '--all=2', '--every=5', '--routed=7', 'plain'].sort(),
    );
    expect(task.argsOf('B').sort()).toEqual(
      ['--all=2', '--old=3', '--listed=4', '--every=5', '--only=6', 'plain'].sort(),
    );
  });

  it('takes a version by label, and fails only the step whose version is missing', async () => {
    const task = await define('versions', '<A || A1>');
    const run = await task.run({ deploymentProps: { 'version.versions-A1': '9.9' } });
    expect(run.reason).toMatch(/Step "A1" \(versions-A1\) was not launched.*work:9\.9/);
    expect(task.ran()).toEqual(['A']);
  });

  it('takes an earlier output as text, never as the name of a secret', async () => {
    const task = await define('outputs', 'A && B --file=${outputs.A.file} && C', {
      'app.C.x': '${outputs.A.absent}',
    });
    task.does('A', `echo 'file=\${secret:DB}' > "$MILLRACE_OUTPUTS_FILE"`);
    const run = await task.run();
    expect(task.argsOf('B')).toEqual(['--file=${secret:DB}']);
    expect(run.reason).toMatch(/Step "C".*\$\{outputs\.A\.absent\}/);
    expect(task.ran()).toEqual(['A', 'B']);
  });

  it('resolves a secret for its step alone, and keeps passwords out of jobs and events', async () => {
    const events = await listen(server.databaseUrl, 'job-execution-events');
    await client.tasks.create({ name: 'secret', definition: 'x: report && y: report' });
    const { executionId } = await server.run({
      name: 'secret',
      deploymentProps: { 'app.x.db': '${secret:DB}' },
      args: ['password=hunter2', '--composed-task-arguments=--password=hunter2'],
    });
    const { x, y } = await stepsOf(server, executionId);
    const envOf = async (step) => JSON.parse(await client.executions.log(step.executionId)).env;
    expect([(await envOf(x)).DB, (await envOf(y)).DB]).toEqual([expect.any(String), undefined]);

    const job = await jobOf(server, executionId);
    const step = await client.jobs.step(job.executionId, job.jobExecution.stepExecutions[0].id);
    await eventually(() => expect(events.events.at(-1)?.id).toBe(job.executionId));
    const parent = await client.executions.get(executionId);
    expect(JSON.stringify([job, step, parent, events.events])).not.toContain('hunter2');
    expect(await everythingStored(server.databaseUrl)).not.toContain(SECRET);
    await events.close();
  });

  it('gives a launch message no more rights through an option than it has', async () => {
    const task = await define('guarded', 'A && B');
    const listener = await listen(server.databaseUrl);
    const option = '--composed-task-properties=deployer.guarded-A.local.envVarsToInherit=*';
    const body = JSON.stringify({ name: 'guarded', args: [option] });
    await listener.broker.publish([
      { destination: 'task-launch-requests', body: Buffer.from(body) },
    ]);
    await eventually(async () => {
      const { items } = await client.executions.list({ name: 'guarded' });
      expect(items[0]?.reason).toContain('a caller who may only launch');
    });
    await listener.close();
    const named = await task.run({
      args: ['--composed-task-properties=app.guarded-A.x=${secret:DB}'],
    });
    expect(named.reason).toContain('names a secret');
    expect(task.ran()).toEqual([]);
    expect((await task.run({ args: [option] })).state).toBe('completed');
  });
});

describe('time limits', () => {
  it('stops a child after max-wait-time, and routes it as failed', async () => {
    const task = await define('slow', "A 'FAILED'->$FAIL && B");
    task.does('A', until(task.gate));
    const run = await task.run({ args: ['--max-wait-time=300'] });
    expect(run.reason).toMatch(/led to \$FAIL.*max-wait-time \(300 ms\)/);
    expect((await stepsOf(server, run.executionId)).A.state).toBe('stopped');
  });

  it('cancels a child that finds no slot within max-start-wait-time', async () => {
    const blocker = await define('blocker', '<A || B || C>');
    for (const label of 'ABC') blocker.does(label, until(blocker.gate));
    const blocking = await blocker.launch();
    await eventually(() => expect(blocker.ran()).toHaveLength(3));
    const task = await define('late', 'A && B');
    const run = await task.run({ args: ['--maxStartWaitTime=100'] });
    blocker.open();
    expect(run.reason).toContain('max-start-wait-time');
    await reaches(server, blocking, 'completed');
    expect(task.ran()).toEqual([]);
  });
});

describe('stop and restart', () => {
  it('stops the children with the task execution, and takes no transition', async () => {
    const task = await define('halted', "A && B '*'->C");
    task.does('B', until(task.gate));
    const id = await task.launch();
    await eventually(() => expect(task.ran()).toContain('B'));
    await expect(restart(id)).rejects.toMatchObject({ kind: 'unprocessable' });
    await client.executions.stop(id);
    expect(await client.executions.wait(id)).toMatchObject({ state: 'stopped', exitCode: 143 });
    expect(await jobOf(server, id)).toMatchObject({
      status: 'STOPPED',
      steps: { A: 'COMPLETED', B: 'STOPPED' },
    });
    task.open();
    expect((await restart(id)).state).toBe('completed');
    expect(task.ran().join('')).toBe('ABBC');
  });

  it('lets running children end when the job is stopped, and starts no more', async () => {
    const task = await define('paused', '<A || B || C || D> && E');
    for (const label of 'ABC') task.does(label, until(task.gate));
    const id = await task.launch();
    await eventually(() => expect(task.ran()).toHaveLength(3));
    const { executionId: jobId } = await jobOf(server, id);
    await client.jobs.stop(jobId);
    expect((await jobOf(server, id)).status).toBe('STOPPING');
    task.open();
    expect((await client.executions.wait(id)).state).toBe('stopped');
    expect((await jobOf(server, id)).steps).toEqual({
      ...{ A: 'COMPLETED', B: 'COMPLETED', C: 'COMPLETED' },
      D: 'STOPPED',
    });
    task.forget();
    await reaches(server, (await client.jobs.restart(jobId)).executionId, 'completed');
    expect(task.ran()).toEqual(['D', 'E']);
  });

  it('reruns only what did not complete, with the same input each time', async () => {
    const task = await define('again', 'A && <B || C --rows=${outputs.A.rows} > && D');
    task.does('A', 'echo rows=12 > "$MILLRACE_OUTPUTS_FILE"');
    task.does('C', `[ -e '${task.gate}' ]`);
    const first = await task.run({ args: ['app.C.0=x'], deploymentProps: { 'app.C.p': '1' } });
    const given = task.argsOf('C');
    await client.tasks.update({ name: 'again', properties: { 'app.C.p': 'changed' } });
    task.forget();

    const second = await restart(first.executionId);
    task.open();
    const results = await Promise.allSettled([
      restart(first.executionId),
      restart(second.executionId),
    ]);
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    const third = results.find(({ status }) => status === 'fulfilled').value;
    expect(third).toMatchObject({ state: 'completed', arguments: first.arguments });
    expect(task.ran()).toEqual(['C', 'C', 'D']);
    expect(task.argsOf('C')).toEqual(given);
    expect(given).toEqual(['--rows=12', '--p=1', 'x']);
    const job = await jobOf(server, third.executionId);
    expect(Object.keys(job.steps)).toEqual(['C', 'D']);
    expect((await client.jobs.instance(job.jobId)).jobExecutions).toHaveLength(3);

    task.forget();
    await expect(restart(third.executionId)).rejects.toThrow('has completed');
    await expect(restart(third.executionId, { from: 'Z' })).rejects.toThrow('no step labelled');
    expect((await restart(third.executionId, { from: 'B' })).state).toBe('completed');
    expect(task.ran()).toEqual(['B', 'D']);
  });

  it('takes a handled failure as settled, and reruns a step that would fail the run again', async () => {
    const task = await define('settled', "<A 'FAILED'->B || C>");
    task.does('A', 'exit 1');
    task.does('B', `[ -e '${task.gate}' ]`);
    task.does('C', `[ -e '${task.gate}' ] || ${says('PARTIAL')}`);
    const { executionId } = await task.run();
    expect((await jobOf(server, executionId)).steps).toEqual({
      A: 'ABANDONED',
      B: 'FAILED',
      C: 'COMPLETED',
    });
    task.forget();
    task.open();
    expect((await restart(executionId)).state).toBe('completed');
    expect(task.ran().sort()).toEqual(['B', 'C']);
  });

  it('runs everything at a plain launch, and resumes only without an incrementer', async () => {
    const task = await define('resumed', 'A && B');
    task.does('B', `[ -e '${task.gate}' ]`);
    const same = { args: ['--increment-instance-enabled=false', 'day=mon'] };
    await task.run();
    await task.run({ args: [...same.args, '--uuid-instance-enabled=true'] });
    await task.run(same);
    task.open();
    expect((await task.run(same)).state).toBe('completed');
    expect((await task.run(same)).reason).toContain('already complete');
    expect(task.ran().join('')).toBe('ABABABB');
  });

  it('says so when an instance without parameters has nothing left to run', async () => {
    const task = await define('spent', 'A && B');
    const same = { args: ['--increment-instance-enabled=false'] };
    await task.run(same);
    const { executionId, reason } = await task.run(same);
    expect(reason).toBe('Every step had already completed.');
    expect((await jobOf(server, executionId)).jobExecution.exitStatus.exitCode).toBe('NOOP');
    expect(task.ran()).toEqual(['A', 'B']);
  });
});

describe('the command and the tools', () => {
  it('draws a run, and restarts it', async () => {
    const task = await define('drawn', 'A && <B 3->$END || C> && D');
    task.does('C', `[ -e '${task.gate}' ]`);
    const failed = await server.cli('task', 'launch', 'drawn', '--follow');
    expect(failed.code).toBe(1);
    expect(failed.stdout).toMatch(/✔ A +completed[^]*├─ ✖ C +failed[^]*of drawn-C/);
    const [, id] = /execution id (\d+)/.exec(failed.stdout);
    expect((await server.cli('task', 'execution', 'steps', id)).stdout).toMatch(
      /3 → \$END[^]*- D +skipped/,
    );
    task.open();
    const again = await server.cli('task', 'execution', 'restart', id, '--follow');
    expect(again).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/A .*in an earlier run/),
    });
  });

  it('converts text to a graph and back, and answers a mistake with its position', async () => {
    const post = async (tool, body) => {
      const headers = { 'Content-Type': 'application/json' };
      const reply = await server.fetch(`/tools/${tool}`, {
        method: 'POST',
        headers,
        body: JSON.stringify(body),
      });
      expect(reply.status).toBe(200);
      return reply.json();
    };
    const { graph } = await post('parseTaskTextToGraph', { name: 't', dsl: 'a && <b || c>' });
    expect(await post('convertTaskGraphToText', graph)).toEqual({
      graph: null,
      dsl: 'a && <b || c>',
      errors: [],
    });
    expect(await post('parseTaskTextToGraph', { name: 't', dsl: 'a & b' })).toMatchObject({
      graph: null,
      errors: [{ position: 2, message: expect.stringMatching(/^150E/) }],
    });
    expect((await post('convertTaskGraphToText', { nodes: 1 })).errors).toHaveLength(1);
  });
});
