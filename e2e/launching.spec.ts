import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { identify } from '@millrace/processes';
import { eventually, TestServer } from '@millrace/testing';
import { linesOf, listen, reaches, REPORTER } from './fixtures/observe.js';

let server, listener;
beforeAll(async () => {
  server = await TestServer.start({
    args: ['--max-concurrent-tasks', '5', '--output-limit', '256KiB'],
    env: { MILLRACE_SECRET_DB: 'hunter2' },
  });
  listener = await listen(server.databaseUrl);
  await server.script('report', REPORTER, 'js');
});
afterAll(async () => {
  await listener.close();
  await server.stop();
});

describe('how an execution ends', () => {
  it('fails with the signal named when its task is killed', async () => {
    await server.script('killed', 'kill -9 $$');
    expect(await server.run({ name: 'killed' })).toMatchObject({
      state: 'failed',
      taskExecutionStatus: 'ERROR',
      exitCode: 137,
      signal: 'SIGKILL',
      reason: 'The task was killed by SIGKILL.',
    });
  });

  it.each(['sh', 'js', 'jar'])(
    'fails with the reason when its .%s program is missing',
    async (extension) => {
      const name = `missing-${extension}`;
      await server.script(name, '', extension);
      rmSync(join(server.folder, `${name}.${extension}`));
      expect(await server.run({ name })).toMatchObject({
        state: 'failed',
        exitCode: 127,
        reason: expect.stringContaining(`${name}.${extension}`),
      });
      expect((await server.client.tasks.validate(name)).appStatuses).toEqual({
        [`task:${name}`]: 'invalid',
      });
    },
  );

  it('is stopped, never successful, with no process of its group left', async () => {
    const pids = join(server.folder, 'pids');
    await server.script(
      'stubborn',
      `trap 'exit 0' TERM; sh -c 'trap "" TERM; echo $$ >> ${pids}; exec sleep 600' & echo $$ >> ${pids}; wait`,
    );
    const { executionId } = await server.client.tasks.launch({
      name: 'stubborn',
      deploymentProps: {
        'deployer.stubborn.stop-grace': '300ms',
        'deployer.stubborn.retries': '2',
      },
    });
    const alive = () => linesOf(pids).filter((pid) => identify(Number(pid)));
    await eventually(() => expect(alive()).toHaveLength(2));
    await server.client.executions.stop(executionId);
    expect(await server.client.executions.wait(executionId)).toMatchObject({
      state: 'stopped',
      taskExecutionStatus: 'ERROR',
      exitCode: 143,
      attempt: 1,
    });
    expect(alive()).toEqual([]);
  });

  it('fails when it runs past its timeout', async () => {
    await server.script('slow', 'sleep 600');
    expect(
      await server.run({ name: 'slow', deploymentProps: { 'deployer.slow.timeout': '200ms' } }),
    ).toMatchObject({ state: 'failed', reason: expect.stringContaining('Timed out') });
  });

  it('is retried with a growing pause, and shows each attempt', async () => {
    await server.script('flaky', 'echo "try $MILLRACE_ATTEMPT"; exit $((3 - MILLRACE_ATTEMPT))');
    const execution = await server.run({
      name: 'flaky',
      deploymentProps: { 'deployer.flaky.retries': '5', 'deployer.*.retry-backoff': '100ms' },
    });
    const { attempts, executionId } = execution;
    expect(attempts.map(({ state, exitCode }) => [state, exitCode])).toEqual([
      ['failed', 2],
      ['failed', 1],
      ['completed', 0],
    ]);
    expect(
      Date.parse(attempts[2].startTime) - Date.parse(attempts[1].endTime),
    ).toBeGreaterThanOrEqual(199);
    expect(execution.log).toMatch(/try 1[^]*attempt 2[^]*try 2[^]*attempt 3[^]*try 3/);
    expect(await server.client.executions.log(executionId, { attempt: 2 })).toBe('try 2\n');

    const states = [1, 2, 3].flatMap(() => ['queued', 'starting', 'running']).concat('completed');
    await eventually(() =>
      expect(listener.of(executionId).map(({ sequence, state }) => [sequence, state])).toEqual(
        states.map((state, index) => [index + 1, state]),
      ),
    );
  });

  it('keeps the head and the tail of output that passes the limit', async () => {
    await server.script('chatty', 'seq 1 300000; sleep 0.3; seq 300001 600000');
    const { log } = await server.run({ name: 'chatty' });
    const [, head, omitted, tail] = /^([^]*)\n\[millrace: (\d+) bytes omitted.*\n([^]*)$/.exec(log);
    expect([head.slice(0, 4), tail.slice(-14)]).toEqual(['1\n2\n', '599999\n600000\n']);
    expect(head.length + Number(omitted) + tail.length).toBe(4_088_895);
    expect(Math.min(head.length, tail.length)).toBeGreaterThanOrEqual(128 * 1024);
    expect(log.length).toBeLessThan(270 * 1024);
  });
});

describe('the concurrency limit', () => {
  it('lets 100 launches at once all run, never more than 5 together', async () => {
    const record = join(server.folder, 'overlap');
    await server.script('counted', `echo 1 >> ${record}; sleep 0.05; echo -1 >> ${record}`);
    const executions = await Promise.all(
      Array.from({ length: 100 }, () => server.run({ name: 'counted' })),
    );
    expect(executions.map(({ state }) => state)).toEqual(Array(100).fill('completed'));
    let running = 0;
    const levels = linesOf(record).map((step) => (running += Number(step)));
    expect([levels.length, Math.max(...levels)]).toEqual([200, 5]);
  });

  it('refuses as SCDF does, or queues by priority, and cancels what is queued', async () => {
    const [order, release, releaseOne] = ['order', 'release', 'release-one'].map((name) =>
      join(server.folder, name),
    );
    await server.script('holder', 'while [ ! -e "$1" ]; do sleep 0.05; done');
    await server.script('ordered', `echo $1 >> ${order}`);
    const holders = await Promise.allSettled(
      [releaseOne, ...Array(4).fill(release)].map((file) =>
        server.client.tasks.launch({ name: 'holder', args: [file] }),
      ),
    );
    await expect(server.client.tasks.launch({ name: 'holder' })).rejects.toThrow(
      'Cannot launch task holder. The maximum concurrent task executions is at its limit [5].',
    );
    await Promise.all(holders.map(({ value }) => reaches(server, value.executionId, 'running')));

    const queued = await server.client.tasks.launchAll(
      Object.entries({ low: -1, first: 0, cancelled: 9, urgent: 5, second: 0 }).map(
        ([label, priority]) => ({
          name: 'ordered',
          args: [label],
          whenFull: 'queue',
          deploymentProps: { 'deployer.ordered.priority': priority },
        }),
      ),
    );
    expect(await server.client.tasks.load()).toMatchObject([
      { runningExecutionCount: 5, queuedExecutionCount: 5 },
    ]);
    await server.client.executions.stop(queued[2].executionId);
    expect(await server.client.executions.get(queued[2].executionId)).toMatchObject({
      state: 'stopped',
      startTime: null,
    });
    writeFileSync(releaseOne, '');
    await server.client.executions.wait(queued[0].executionId);
    expect(readFileSync(order, 'utf8')).toBe('urgent\nfirst\nsecond\nlow\n');
    writeFileSync(release, '');
    await Promise.all(holders.map(({ value }) => server.client.executions.wait(value.executionId)));
  });
});

describe('launch requests', () => {
  const publish = (...bodies) =>
    listener.broker.publish(
      bodies.map((body) => ({
        destination: 'task-launch-requests',
        body: typeof body === 'string' ? body : JSON.stringify(body),
      })),
    );

  it('launch once for each idempotency key, and never twice for a task id', async () => {
    await server.script('once', 'true');
    const request = {
      name: 'once',
      idempotencyKey: 'monday',
      taskId: 'once-monday',
      whenFull: 'queue',
    };
    const receipts = await Promise.all(
      Array.from({ length: 10 }, () => server.client.tasks.launch(request)),
    );
    expect(new Set(receipts.map(({ executionId }) => executionId)).size).toBe(1);
    expect(receipts.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
    await expect(
      server.client.tasks.launch({ name: 'once', taskId: 'once-monday' }),
    ).rejects.toThrow(/belongs to execution/);
    await server.client.tasks.destroy('once');
    expect(await server.client.tasks.launch(request)).toMatchObject({
      executionId: receipts[0].executionId,
      duplicate: true,
    });
  });

  it('arrive as messages, and their events carry the correlation id', async () => {
    await publish({
      name: 'report',
      args: ['a b', '--token=abc'],
      deploymentProps: { 'app.report.day': 'monday' },
      correlationId: 'order-7',
    });
    const final = await eventually(() => {
      const event = listener.events.findLast(({ correlationId }) => correlationId === 'order-7');
      expect(event).toMatchObject({
        state: 'completed',
        exitCode: 0,
        taskName: 'report',
        arguments: ['a b', '--token=******'],
      });
      return event;
    });
    expect(final.endTime).toBe((await server.client.executions.get(final.executionId)).endTime);
    expect(JSON.parse(await server.client.executions.log(final.executionId)).args).toEqual([
      '--day=monday',
      'a b',
      '--token=abc',
    ]);
  });

  it('become dead letters with their reason when they cannot be launched', async () => {
    await publish(
      '{"name":',
      { name: 'nobody' },
      { name: 'report', deploymentProps: { 'app.report.x': '${secret:DB}' } },
      { name: 'report', deploymentProps: { 'deployer.report.local.javaCmd': 'sh' } },
    );
    await eventually(async () => {
      const reasons = (
        await listener.broker.deadLetters.list(
          { destination: 'task-launch-requests', group: 'millrace' },
          10,
        )
      ).map(({ reason }) => reason);
      expect(reasons).toEqual(
        expect.arrayContaining(
          [/not JSON/, /named nobody/, /reads a secret/, /changes how the program is run/].map(
            (pattern) => expect.stringMatching(pattern),
          ),
        ),
      );
    });
  });

  it("can send one launch's events to another destination", async () => {
    const other = await listen(server.databaseUrl, 'my-events');
    const { executionId } = await server.run({
      name: 'report',
      deploymentProps: {
        'app.report.spring.cloud.stream.bindings.task-events.destination': 'my-events',
      },
    });
    await eventually(() => expect(other.of(executionId)).toHaveLength(4));
    await other.close();
    expect(listener.of(executionId)).toEqual([]);
  });
});
