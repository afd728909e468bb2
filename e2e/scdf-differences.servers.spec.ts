// Sends the same requests to SCDF's server, with Skipper behind it, and to Millrace. All that SCDF
// answers must be in Millrace's answer too, ids and times aside, unless it is explained.
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CommandRun, eventually, freePorts, TestServer } from '@millrace/testing';
import { holding, jar, javaSettings } from './fixtures/jars.js';
import { ask, startScdf, startSkipper } from './fixtures/scdf.js';
import { Comparison } from './scdf-comparison/comparison.js';
import { DELIBERATE, EXPLAINED } from './scdf-comparison/explained.js';
import * as requests from './scdf-comparison/requests.js';
import { NOT_COMPARED, routesOfMillrace, routesOfScdf, unasked } from './scdf-comparison/routes.js';
import * as streams from './scdf-comparison/stream-requests.js';

let scdf, skipper, millrace, comparison, uri;
beforeAll(async () => {
  const [args, { skipperPort }] = await Promise.all([javaSettings(), freePorts('skipperPort')]);
  let fixture;
  [scdf, skipper, millrace, fixture] = await Promise.all([
    startScdf({ skipperPort }),
    startSkipper(skipperPort),
    TestServer.start({ args }),
    jar('boot2-job'),
  ]);
  comparison = new Comparison(scdf, millrace);
  const versioned = join(millrace.folder, 'numbers-1.0.jar');
  copyFileSync(fixture, versioned);
  uri = pathToFileURL(versioned).href;
}, 600_000);
afterAll(() => Promise.all([scdf.stop(), skipper.stop(), millrace.stop()]));

const compare = (...args) => comparison.expectSame(...args);
const get = async (server, path) => (await ask(server, `GET ${path}`)).body;
const onBoth = (read) => Promise.all([scdf, millrace].map(read));
const bothShow = (path, expected) =>
  onBoth((server) =>
    eventually(async () => {
      const body = await get(server, path);
      expect(body).toMatchObject(expected);
      return body;
    }, 100_000),
  );
const bothEnd = (id) => bothShow(`/tasks/executions/${id}`, { endTime: expect.any(String) });

it('agrees on what a client asks first', () => compare(requests.connecting));

it('agrees on apps', () => compare(requests.apps(uri)));

it('agrees on definitions', () => compare(requests.definitions));

it('agrees on graphs and their text', () => compare(requests.tools));

it('agrees on schedules, as far as the local platform has them', () => compare(requests.schedules));

describe('of a job that fails and is restarted', () => {
  let fail, hold;
  const ids = [];

  it('agrees on the execution, its log, the job and its steps', async () => {
    [fail, hold] = [millrace.file('fail', ''), join(millrace.folder, 'hold')];
    await compare(requests.launches(`rows(long)=7 --failwhile=${fail} --holdwhile=${hold}`));
    const executions = await bothEnd(1);
    for (const [side, server] of [scdf, millrace].entries()) {
      const {
        jobExecutionIds: [job],
        externalExecutionId: external,
      } = executions[side];
      const { jobId, jobExecution } = await get(server, `/jobs/executions/${job}`);
      ids.push({ job, external, instance: jobId, step: jobExecution.stepExecutions[0].id });
      expect(await get(server, `/tasks/logs/${external}`)).toMatch(/wrote 4\n[^]*Told to fail/);
    }
    await compare(requests.history, ids);
  }, 600_000);

  it('agrees on restarting and stopping', async () => {
    rmSync(fail);
    millrace.file('hold', '');
    await compare(['PUT /jobs/executions/<job>?restart=true'], ids);
    const executions = await bothShow('/tasks/executions/2', {
      jobExecutionIds: [expect.any(Number)],
    });
    for (const [side, server] of [scdf, millrace].entries()) {
      const { externalExecutionId, jobExecutionIds } = executions[side];
      await holding(() => get(server, `/tasks/logs/${externalExecutionId}`));
      ids[side].running = jobExecutionIds[0];
    }
    await compare(requests.whileRunning, ids);
    rmSync(hold);
    await bothEnd(2);
    await compare(requests.afterTwoRuns, ids);
  }, 600_000);
});

describe('of streams', () => {
  const bothAre = (status) => bothShow('/streams/definitions/ticks', { status });
  const bothRun = (version) =>
    onBoth((server) =>
      eventually(async () => {
        const history = await get(server, '/streams/deployments/history/ticks');
        expect(history.map(({ info }) => info.status.statusCode)).toEqual([
          'DEPLOYED',
          ...Array(version - 1).fill('DELETED'),
        ]);
        expect(await get(server, '/streams/definitions/ticks')).toMatchObject({
          status: 'deployed',
        });
      }, 100_000),
    );

  it('agrees on definitions', async () => {
    const library = pathToFileURL(resolve('dist/stream.js')).href;
    const app = (type, body) =>
      pathToFileURL(
        millrace.file(
          `${type}-1.0.mjs`,
          `import { ${type} } from '${library}';\n${type}(${body});`,
        ),
      ).href;
    await compare(
      streams.definitions({
        source: app('source', 'async function* () { await new Promise(() => {}); }'),
        processor: app('processor', '(message) => message'),
        sink: app('sink', '() => {}'),
      }),
    );
  });

  it('agrees on a deployment', async () => {
    await compare(streams.deploying);
    await bothRun(1);
    const ids = await onBoth(async (server) => {
      const [app] = (await get(server, '/runtime/apps'))._embedded.appStatusResourceList;
      const [{ instanceId }] = app.instances._embedded.appInstanceStatusResourceList;
      return { app: app.deploymentId, instance: instanceId };
    });
    await compare(streams.whileDeployed, ids);
  }, 600_000);

  it('agrees on changes to it', async () => {
    await compare(streams.updating);
    await bothRun(2);
    await compare(streams.rollingBack);
    await bothRun(3);
    await compare(streams.scalingAndUndeploying);
    await bothAre('undeployed');
    await compare(streams.destroying);
  }, 600_000);
});

it('agrees on the audit trail', async () => {
  const ids = await onBoth(async (server) => {
    const { _embedded } = await get(server, '/audit-records?operations=TASK&actions=DEPLOY');
    return { launch: _embedded.auditRecordResourceList[0].auditRecordId };
  });
  await compare(requests.audit, ids);
});

it('agrees on removing everything', () => compare(requests.removing));

it('has asked every route of either server, or has a reason not to', async () => {
  const routes = [
    ...routesOfScdf(await get(scdf, '/management/mappings')),
    ...routesOfMillrace(await get(millrace, '/openapi.json')),
  ];
  const excused = Object.values(NOT_COMPARED).flat();
  expect([...new Set(unasked(routes, comparison.sent))].sort()).toEqual(excused.sort());
});

it('takes over a stream that Skipper has deployed, as it was written', async () => {
  for (const type of ['source', 'sink']) await ask(scdf, `POST /apps/${type}/${type}`, { uri });
  const stream = { name: 'kept', definition: 'source --rate=1 | sink', deploy: true };
  expect(await ask(scdf, 'POST /streams/definitions', stream)).toMatchObject({ status: 201 });
  expect((await get(scdf, '/streams/definitions/kept')).dslText).toContain('metrics.tags');
  await Promise.all([scdf.stop(), skipper.stop()]);

  const env = { MILLRACE_DATABASE_URL: scdf.databaseUrl };
  const migration = ['migrate', 'scdf', '--time-zone', 'UTC', '--json'];
  const { stdout } = await new CommandRun(migration, { ...env, MILLRACE_DATA_DIR: millrace.folder })
    .finished;
  expect(JSON.parse(stdout)).toMatchObject({ problems: [] });
  await millrace.stop();
  millrace = await TestServer.start({ env });
  expect(await millrace.client.streams.list()).toMatchObject([
    { name: 'kept', dslText: stream.definition, status: 'undeployed' },
  ]);
});

it('explains no difference that does not exist', () => {
  expect([...comparison.reasons].sort()).toEqual(Object.keys(EXPLAINED).sort());
});

it('has each deliberate difference in the migration guide', () => {
  const guide = readFileSync('docs/migrating-from-scdf.md', 'utf8');
  expect(Object.keys(DELIBERATE).filter((words) => !guide.includes(words))).toEqual([]);
});
