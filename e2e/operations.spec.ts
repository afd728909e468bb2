import { once } from 'node:events';
import { readFileSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { CommandRun, eventually, query, TestServer } from '@millrace/testing';
import { listen } from './fixtures/observe.js';

describe('a server with traces and a JSON log', () => {
  const spans = [];
  let server, collector;
  beforeAll(async () => {
    collector = createServer(async (request, response) => {
      spans.push(
        ...(await json(request)).resourceSpans.flatMap(({ scopeSpans }) =>
          scopeSpans.flatMap((scope) => scope.spans),
        ),
      );
      response.end('{}');
    });
    await once(collector.listen(0, '127.0.0.1'), 'listening');
    server = await TestServer.start({
      args: [
        '--otlp-endpoint',
        `http://127.0.0.1:${collector.address().port}`,
        '--log-format',
        'json',
      ],
    });
    await server.script('traced', 'echo $TRACEPARENT; exit ${1:-0}');
  });
  afterAll(async () => {
    await server.stop();
    collector.close();
  });

  const spansOf = (traceId, count) =>
    eventually(() => {
      const found = spans.filter((span) => span.traceId === traceId);
      expect(found.length).toBeGreaterThanOrEqual(count);
      return Object.fromEntries(found.map((span) => [span.name, span]));
    });

  it('counts launches, outcomes and waits, and keeps the totals through a restart', async () => {
    for (const code of ['0', '0']) await server.run({ name: 'traced', args: [code] });
    const deploymentProps = { 'deployer.*.type': 'roll"up' };
    await server.run({ name: 'traced', args: ['3'], deploymentProps });
    const expected = [
      'millrace_launches_total 3',
      'millrace_executions_total{state="completed"} 2',
      'millrace_executions_total{state="failed"} 1',
      'millrace_type_executions_total{type="traced",state="completed"} 2',
      'millrace_type_executions_total{type="roll\\"up",state="failed"} 1',
      expect.stringMatching(/^millrace_type_run_seconds_total{type="traced"} \d/),
      'millrace_queue_wait_seconds_bucket{le="+Inf"} 3',
      'millrace_execution_duration_seconds_count 3',
      'millrace_slots_limit{platform="default"} 20',
    ];
    const scrape = async () =>
      (await (await server.fetch('/management/prometheus')).text()).split('\n');
    await eventually(async () => expect(await scrape()).toEqual(expect.arrayContaining(expected)));
    const entries = server.process.stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(entries).toMatchObject([
      {
        executionId: 3,
        type: 'roll"up',
        state: 'failed',
        message: expect.stringContaining('exited with code 3'),
      },
    ]);
    await server.process.kill();
    await server.up();
    expect(await scrape()).toEqual(expect.arrayContaining(expected));
  });

  it('follows a launch from the request, through a graph, to the task', async () => {
    const [traceId, caller] = ['a1'.repeat(16), 'b2'.repeat(8)];
    await server.client.tasks.create({ name: 'pipeline', definition: 'step: traced && timestamp' });
    const launch = await server.fetch('/tasks/executions/launch?name=pipeline', {
      method: 'POST',
      headers: { traceparent: `00-${traceId}-${caller}-01` },
    });
    await server.client.executions.wait((await launch.json()).executionId);
    const found = await spansOf(traceId, 9);
    expect(found['task pipeline'].parentSpanId).toBe(caller);
    expect(found['task pipeline-step'].parentSpanId).toBe(found['task pipeline'].spanId);

    const [step] = (await server.client.executions.list({ name: 'pipeline-step' })).items;
    const attempt = spans.find(
      ({ name, parentSpanId }) =>
        name === 'attempt 1' && parentSpanId === found['task pipeline-step'].spanId,
    );
    expect(await server.client.executions.log(step.executionId)).toBe(
      `00-${traceId}-${attempt.spanId}-01\n`,
    );
  });

  it("follows one from a message to its events' headers", async () => {
    const traceId = 'c3'.repeat(16);
    const { broker, close } = await listen(server.databaseUrl);
    const carried = [];
    await broker.subscribe(
      { destination: 'task-events' },
      async ({ headers }) => void carried.push(headers.traceparent),
    );
    await broker.publish([
      {
        destination: 'task-launch-requests',
        body: '{"name":"traced","args":["1"]}',
        headers: { traceparent: `00-${traceId}-${'d4'.repeat(8)}-01` },
      },
    ]);
    const { 'task traced': span } = await spansOf(traceId, 3);
    expect(span.status).toMatchObject({ code: 2 });
    await eventually(() =>
      expect(carried.filter((header) => header === `00-${traceId}-${span.spanId}-01`)).toHaveLength(
        4,
      ),
    );
    await close();
  });
});

describe('a server on the private database', () => {
  let server;
  beforeAll(async () => {
    server = await TestServer.start({ privateDatabase: true });
    await server.script('kept', 'echo "žluťoučký [$TRACEPARENT]"');
  });
  afterAll(() => server.stop());

  it('is found healthy by the doctor, who names what is wrong once it is not', async () => {
    expect(await server.cli('doctor')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Broker\s+│ ok[^]*Local platform\s+│ ok/),
    });
    await server.process.kill('SIGINT');
    expect(await server.cli('doctor')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/not running[^]*millrace up/),
    });
    await server.up();
  });

  it('is backed up while it runs, and restored whole', async () => {
    const file = join(server.folder, 'backup.sql.gz');
    const urlOf = (name) => readFileSync(join(server.dataDir, name), 'utf8');
    const before = await server.run({ name: 'kept' });
    await query(urlOf('scratch-database-url'), 'CREATE TABLE loaded AS SELECT 7 AS n');
    expect(await server.cli('backup', file)).toMatchObject({ code: 0, stderr: '' });
    await server.client.tasks.destroy('kept', { cleanup: true });
    expect((await server.cli('restore', file, '--force')).stderr).toContain('in use');
    await server.cli('down');
    expect((await server.cli('restore', file)).stderr).toContain('--force');
    expect(await server.cli('restore', file, '--force')).toMatchObject({ code: 0, stderr: '' });

    await server.up();
    expect(await server.client.executions.log(before.executionId)).toBe('žluťoučký []\n');
    expect(await server.run({ name: 'kept' })).toMatchObject({
      state: 'completed',
      executionId: before.executionId + 1,
    });
    expect(await query(urlOf('scratch-database-url'), 'SELECT n FROM loaded')).toEqual([{ n: 7 }]);
    expect(await query(urlOf('batch-database-url'), 'SELECT FROM task_execution')).toHaveLength(2);

    truncateSync(file, 2000);
    expect(
      await new CommandRun(['restore', file, '--data-dir', join(server.folder, 'new')], {})
        .finished,
    ).toMatchObject({ code: 1, stderr: expect.stringContaining('unexpected end of file') });
  });
});
