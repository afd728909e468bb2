import { setTimeout as sleep } from 'node:timers/promises';
import { CONTINUE, defineJob, jobHarness, taskletStep } from '../index.js';
import { givenParameters } from '../launch/command-line.js';

/** Steps that note their name when they run, and fail while it is in `broken`. */
function tracked(...broken) {
  const state = { ran: [], broken: new Set(broken) };
  const step = (name, options = {}) =>
    taskletStep({
      name,
      run(scope) {
        state.ran.push(name);
        if (state.broken.has(name)) throw new Error(`${name} broke`);
        if (options.exitCode) scope.setExitCode(options.exitCode);
      },
      ...options,
    });
  return { ...state, step };
}

const harness = (steps, options = {}) => jobHarness(defineJob({ name: 'job', steps, ...options }));

describe('instances', () => {
  it('restarts at the failed step, and refuses a completed instance', async () => {
    const { step, ran, broken } = tracked('c');
    const job = harness([step('a'), step('b', { allowStartIfComplete: true }), step('c')]);
    const failed = await job.run();
    expect(failed).toMatchObject({
      status: 'FAILED',
      exitMessage: expect.stringMatching(/c broke/),
    });
    broken.clear();
    expect(await job.run()).toMatchObject({ status: 'COMPLETED', instanceId: failed.instanceId });
    expect(ran).toEqual(['a', 'b', 'c', 'b', 'c']);
    await expect(job.run()).rejects.toThrow(/already complete/);
    expect((await job.run({ 'run.id': 2 })).status).toBe('COMPLETED');
  });

  it('makes each launch of a repeatable job a new instance', async () => {
    const job = harness([tracked().step('a')], { repeatable: true });
    expect((await job.run()).instanceId).not.toBe((await job.run()).instanceId);
  });

  it('fails the job once a step has reached its start limit', async () => {
    const { step, ran } = tracked('a');
    const job = harness([step('a', { startLimit: 2 })]);
    await job.run();
    await job.run();
    expect((await job.run()).exitMessage).toMatch(/start limit of 2/);
    expect(ran).toHaveLength(2);
  });

  it('hands both contexts to a restart', async () => {
    let calls = 0;
    const job = harness([
      taskletStep({ name: 'first', run: ({ job }) => (job.context.from = 'first') }),
      taskletStep({
        name: 'pages',
        run({ context }) {
          if (++calls === 3) throw new Error('interrupted');
          context.page = (context.page ?? 0) + 1;
          return context.page < 4 ? CONTINUE : undefined;
        },
      }),
    ]);
    expect((await job.run()).steps[1]).toMatchObject({ commitCount: 2, rollbackCount: 1 });
    expect(await job.run()).toMatchObject({
      context: { from: 'first' },
      steps: [{ commitCount: 2, context: { page: 4 } }],
    });
  });
});

describe('flow', () => {
  it('takes the most specific pattern', async () => {
    const { step, ran } = tracked();
    const on = { '*': 'any', 'E*': 'e', 'EMPT?': 'empty' };
    await harness([
      step('a', { exitCode: 'EMPTY', on }),
      step('any'),
      step('e'),
      step('empty'),
    ]).run();
    expect(ran).toEqual(['a', 'empty']);
  });

  it('abandons a failed step that the flow goes past, and does not run it again', async () => {
    const { step, ran, broken } = tracked('load', 'repair');
    const on = { FAILED: 'repair', COMPLETED: '$END' };
    const job = harness([step('load', { on }), step('repair')]);
    expect((await job.run()).steps[0]).toMatchObject({ status: 'ABANDONED', exitCode: 'FAILED' });
    broken.clear();
    expect((await job.run()).status).toBe('COMPLETED');
    expect(ran).toEqual(['load', 'repair', 'repair']);
  });

  it('stops at $STOP, and goes on from there on a restart', async () => {
    const { step, ran } = tracked();
    const job = harness([step('a', { on: { '*': '$STOP' } }), step('b', { on: { '*': '$FAIL' } })]);
    expect((await job.run()).status).toBe('STOPPED');
    expect((await job.run()).exitMessage).toMatch(
      /"b" ended with COMPLETED, which leads to \$FAIL/,
    );
    expect(ran).toEqual(['a', 'b']);
  });

  it('names a transition that leads nowhere before any step runs', async () => {
    const { step, ran } = tracked();
    const { exitMessage } = await harness([step('a'), step('b', { on: { '*': 'typo' } })]).run();
    expect(exitMessage).toMatch(/"typo", which is not a step/);
    expect(ran).toEqual([]);
  });

  it('calls listeners around the job and its steps, the later ones inside', async () => {
    const calls = [];
    const listener = (name, ...hooks) =>
      Object.fromEntries(hooks.map((hook) => [hook, () => void calls.push(`${hook} ${name}`)]));
    const listeners = [1, 2].map((n) => listener(n, 'beforeStep', 'afterStep'));
    const step = tracked().step('a', { listeners: [...listeners, { afterStep: () => 'CHOSEN' }] });
    const result = await harness([step], {
      listeners: [listener(1, 'beforeJob', 'afterJob')],
    }).run();
    expect(calls.join()).toBe(
      'beforeJob 1,beforeStep 1,beforeStep 2,afterStep 2,afterStep 1,afterJob 1',
    );
    expect(result).toMatchObject({ status: 'COMPLETED', exitCode: 'CHOSEN' });
  });

  it('counts a tasklet that its signal interrupts as stopped', async () => {
    const stop = new AbortController();
    const run = ({ signal }) => Promise.all([sleep(600_000, null, { signal }), stop.abort()]);
    const result = await harness([taskletStep({ name: 'wait', run })]).run({}, stop);
    expect(result).toMatchObject({ status: 'STOPPED', steps: [{ status: 'STOPPED' }] });
  });
});

describe('parameters', () => {
  const parameters = {
    day: 'date',
    batchSize: { type: 'integer', default: 5, identifying: false },
    dry: { type: 'boolean', optional: true },
    key: { type: 'secret', optional: true },
    url: { type: 'string', optional: true },
  };

  it('reach the steps typed, and the store without their secrets', async () => {
    let seen;
    const job = harness((values) => ((seen = values), [tracked().step('a')]), { parameters });
    const url = 'postgres://me:hunter2@localhost/db';
    const result = await job.run({ day: '2024-01-31', key: 'hunter2', url });
    expect(seen).toEqual({ day: new Date('2024-01-31'), batchSize: 5, key: 'hunter2', url });
    expect(JSON.stringify(result)).not.toContain('hunter2');
    const rotated = { day: '2024/01/31', batchSize: 9, url: url.replace('hunter2', 'new') };
    await expect(job.run(rotated)).rejects.toThrow(/already complete/);
  });

  it.each([
    [{}, /"day" is missing/],
    [{ day: '01/02/2024' }, /must be a date/],
    [{ day: '2024-02-30' }, /must be a date/],
    [{ day: '2024-01-31', batchSize: '1.5' }, /must be a whole number/],
  ])('%j are refused', (given, message) =>
    expect(harness([], { parameters }).run(given)).rejects.toThrow(message),
  );

  it('come from properties and from arguments in each spelling', () => {
    const args = ['--dry', '--url', 'a?b=c', 'day(date)=2024/01/31', '-note=x', '--other', 'word'];
    const given = givenParameters(parameters, { 'batch-size': '7', unrelated: '1' }, args);
    expect(given.map((p) => `${p.identifying ? '' : '-'}${p.name}=${p.value}`)).toEqual([
      'batchSize=7',
      'dry=true',
      'url=a?b=c',
      'day=2024/01/31',
      '-note=x',
    ]);
  });
});

it("publishes job and step events with Spring's members", async () => {
  const { events } = await harness([tracked().step('a')], { repeatable: true }).run();
  expect(events.map(({ destination }) => destination.replace('-events', '')).join()).toBe(
    'job-execution,step-execution,chunk,chunk,step-execution,job-execution',
  );
  expect(JSON.parse(events[0].body).exitStatus.exitCode).toBe('UNKNOWN');
  expect(JSON.parse(events.at(-1).body)).toMatchObject({
    status: 'COMPLETED',
    jobInstance: { jobName: 'job' },
    jobParameters: { parameters: { 'run.id': { identifying: true, value: 1 } }, empty: false },
    stepExecutions: [{ stepName: 'a', skipCount: 0, exitStatus: { exitCode: 'COMPLETED' } }],
  });
});
