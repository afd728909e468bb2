import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CommandRun, eventually, query, run, TestServer } from '@millrace/testing';
import {
  jar,
  TEST_JAVA_OPTIONS,
  javaAndMaven,
  javaSettings,
  restart,
  written,
} from './fixtures/jars.js';
import { ask, dataSourceArguments, startScdf } from './fixtures/scdf.js';

const ZONE = 'Asia/Tokyo';
const folder = mkdtempSync(join(tmpdir(), 'takeover-'));
const fail = join(folder, 'fail');
const began = Date.now();

let scdf, server;
afterAll(async () => {
  await scdf?.stop();
  await server?.stop();
  rmSync(folder, { recursive: true });
});

const sql = (text, values) => query(scdf.databaseUrl, text, values);
const millrace = (...args) =>
  new CommandRun([...args, '--database-url', scdf.databaseUrl], { MILLRACE_DATA_DIR: folder })
    .finished;
const migrate = (...args) => millrace('migrate', 'scdf', '--time-zone', ZONE, ...args);
const schemas = async () =>
  (await sql(`SELECT FROM pg_namespace WHERE nspname IN ('millrace', 'scdf')`)).length;

/** SCDF itself registers, defines and launches, and a Boot 2 job fails under it. */
beforeAll(async () => {
  writeFileSync(fail, '');
  [scdf] = await Promise.all([startScdf({ timeZone: ZONE }), jar('boot2-job'), jar('boot3-job')]);
  for (const boot of ['boot2', 'boot3']) {
    const uri = pathToFileURL(await jar(`${boot}-job`)).href;
    await ask(scdf, `POST /apps/task/${boot}/1.0`, { uri });
  }
  const definitions = {
    old: 'boot2 --city=Zürich',
    new: 'boot3',
    both: 'boot2 && b: boot3',
    lost: 'boot2',
  };
  for (const [name, definition] of Object.entries(definitions))
    await ask(scdf, 'POST /tasks/definitions', { name, definition, description: `The ${name}` });
  const launched = await ask(scdf, 'POST /tasks/executions', {
    name: 'old',
    arguments: 'day=monday',
    properties: `app.boot2.failwhile=${fail},app.boot2.db.password=hunter2,deployer.boot2.cpu=1`,
  });
  expect(launched).toEqual({ status: 201, body: 1 });
  await eventually(async () => {
    expect((await ask(scdf, 'GET /tasks/executions/1')).body.endTime).not.toBeNull();
  }, 200_000);
}, 600_000);

it('refuses while SCDF runs, but can say what it would do', async () => {
  expect(await migrate()).toMatchObject({ code: 1, stderr: expect.stringMatching(/Stop SCDF/) });
  const { stdout } = await migrate('--dry-run');
  expect(stdout).toMatch(/To take over: 2 app versions, 6 task definitions/);
  expect(stdout).toContain(`app.boot2.failwhile = ${fail}`);
  expect(stdout).not.toContain('hunter2');
  expect(await schemas()).toBe(0);
  await scdf.stop();
});

it('does not start on the database, and names the command', async () => {
  const refused = await millrace('up', '--port', '0');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('migrate scdf') });
  expect(await schemas()).toBe(0);
});

describe('with Boot 3 history beside it, as SCDF 2.11 keeps it', () => {
  beforeAll(async () => {
    await sql(readFileSync(join(__dirname, 'fixtures/scdf-2.11-layout.sql'), 'utf8'));
    await sql(`
      UPDATE app_registration SET boot_version = 'BOOT3' WHERE name = 'boot3';
      INSERT INTO boot3_task_execution (task_execution_id, task_name) VALUES (nextval('boot3_task_seq'), 'new');
      INSERT INTO task_execution (task_execution_id, task_name, start_time)
        VALUES (nextval('task_seq'), 'killed', '2024-01-31 09:00');
      SELECT lo_unlink(definition::oid) FROM task_definitions WHERE definition_name = 'lost';
      INSERT INTO stream_definitions (definition_name, definition, original_definition)
        VALUES ('ticks', 'time --deployed=true | log', lo_from_bytea(0, 'time | log')::text);
      CREATE TABLE batch_results AS SELECT 1 AS kept`);
    const deploymentProperties = {
      'app.boot3.failwhile': fail,
      'app.boot3.spring.cloud.task.tablePrefix': 'BOOT3_TASK_',
    };
    await sql('INSERT INTO boot3_task_execution_metadata VALUES (1, 1, $1)', [
      { taskDeploymentRequest: { deploymentProperties } },
    ]);
    const properties = {
      failwhile: fail,
      'spring.cloud.task.name': 'new',
      'spring.cloud.task.tablePrefix': 'BOOT3_TASK_',
      'spring.batch.jdbc.table-prefix': 'BOOT3_BATCH_',
      ...Object.fromEntries(
        dataSourceArguments(scdf.databaseUrl).map((argument) => argument.slice(2).split('=')),
      ),
    };
    const args = [
      ...[...TEST_JAVA_OPTIONS, `-Duser.timezone=${ZONE}`, '-jar', await jar('boot3-job')],
      'day=monday',
      '--spring.cloud.task.parent-execution-id=1',
      '--spring.cloud.task.parent-schema-target=boot2',
      '--spring.cloud.task.executionid=1',
    ];
    const env = { SPRING_APPLICATION_JSON: JSON.stringify(properties) };
    await run((await javaAndMaven()).java, args, { env });
  }, 600_000);

  it('changes nothing when it fails halfway', async () => {
    await sql('INSERT INTO audit_records (id) VALUES (9999)');
    expect(await migrate()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('nothing was changed'),
    });
    expect(await schemas()).toBe(0);
    await sql('DELETE FROM audit_records WHERE id = 9999');
  });

  it('takes over once, and keeps the original tables', async () => {
    expect(JSON.parse((await migrate('--json')).stdout)).toMatchObject({
      boot3Offset: 1000,
      history: [
        { taskExecutions: 2, unfinished: 1, jobExecutions: 1 },
        { taskExecutions: 1, unfinished: 0, jobExecutions: 1 },
      ],
      problems: [expect.stringMatching(/task lost is left out: its large object is missing/)],
    });
    expect(await migrate()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Nothing was changed'),
    });
    expect(await sql('TABLE scdf.aggregate_task_execution')).toHaveLength(3);
    expect(await sql('TABLE public.batch_results')).toEqual([{ kept: 1 }]);
    server = await TestServer.start({
      args: await javaSettings(),
      env: { MILLRACE_DATABASE_URL: scdf.databaseUrl },
    });
  });

  it('has the apps, the definitions with their carried properties, and the audit trail', async () => {
    const { apps, tasks } = server.client;
    expect(await apps.info({ type: 'task', name: 'boot3' })).toMatchObject({ bootVersion: '3' });
    expect((await tasks.list()).map(({ name }) => name).sort()).toEqual([
      'both',
      'both-b',
      'both-boot2',
      'new',
      'old',
    ]);
    expect(await tasks.get('old')).toMatchObject({
      dslText: expect.stringMatching(/^boot2 --city='?Zürich/),
      description: 'The old',
      properties: { 'app.boot2.failwhile': fail, 'deployer.*.cpu': '1' },
    });
    expect((await tasks.get('new')).properties).toEqual({ 'app.boot3.failwhile': fail });
    expect(await server.client.streams.list()).toMatchObject([
      { name: 'ticks', originalDslText: 'time | log', status: 'undeployed' },
    ]);
    const [launch] = (await server.client.auditRecords({ actions: ['DEPLOY'] })).items;
    expect(launch).toMatchObject({
      correlationId: 'old',
      auditData: expect.stringMatching(/monday/),
    });
    expect(Date.parse(launch.createdOn)).toBeGreaterThan(began);
    expect(Date.parse(launch.createdOn)).toBeLessThan(Date.now());
  });

  it('resolves the old ids of both schema targets', async () => {
    const get = async (path) => (await ask(server, `GET ${path}`)).body;
    expect(await get('/tasks/executions/1')).toMatchObject({
      taskName: 'old',
      platformName: 'default',
      arguments: expect.arrayContaining(['day=monday']),
    });
    expect(await get('/tasks/executions/2?schemaTarget=boot2')).toMatchObject({
      state: 'lost',
      startTime: '2024-01-31T00:00:00.000+00:00',
    });
    const moved = { executionId: 1001, taskName: 'new', parentExecutionId: 1 };
    expect(await get('/tasks/executions/1?schemaTarget=boot3')).toMatchObject(moved);
    expect(await get('/tasks/executions/1001?schemaTarget=boot3')).toMatchObject(moved);
    expect(await get('/jobs/executions/1/steps/1?schemaTarget=boot3')).toMatchObject({
      stepExecution: { id: 1001, writeCount: 4 },
    });
    const status = ['task', 'execution', 'status', '1', '--schemaTarget', 'boot3', '--json'];
    expect(JSON.parse((await server.cli(...status)).stdout)).toMatchObject(moved);
  });

  it('restarts the jobs that failed under SCDF where they left off', async () => {
    rmSync(fail);
    for (const restarted of await Promise.all([restart(server, 1), restart(server, 1001)])) {
      expect(restarted.state).toBe('completed');
      expect(restarted.executionId).toBeGreaterThan(1001);
      expect(written(restarted.log)).toEqual([5, 6, 7, 8, 9, 10]);
    }
  });
});
