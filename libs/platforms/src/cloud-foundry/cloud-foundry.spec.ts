import { createWriteStream, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { eventually } from '@millrace/testing';
import * as fc from 'fast-check';
import { ZipFile } from 'yazl';
import { supervisorScript } from '../fixtures/local.js';
import { containerSpec, firstLine, idOf, outputOf, program, run } from '../fixtures/tasks.js';
import { platformContract } from '../platform.contract.js';
import { StandIn } from './fixtures/stand-in.js';
import { cloudFoundry } from './index.js';

const FOREVER = 'echo ready; while :; do sleep 0.05; done';
const CREATE_TASK = /^POST .*\/tasks$/;
let foundation, controller, opened;
beforeEach(async () => {
  foundation = await StandIn.start();
  ({ controller } = foundation);
  opened = [];
});
afterEach(async () => {
  await Promise.all(opened.map((platform) => platform.close()));
  await foundation.stop();
});

const account = (connection = {}) => ({
  connection: { ...foundation.connection, pollInterval: 20, ...connection },
  deployerProperties: {},
});
async function open(connection) {
  const platform = await cloudFoundry.open(account(connection), {
    installationId: 'testing-foundry',
    programsDirectory: dirname(supervisorScript),
    registries: [{ host: 'images.test', username: 'ada', password: 'right' }],
    log: () => undefined,
  });
  opened.push(platform);
  return platform;
}

function specOf(spec, overrides) {
  const image = `images.test/${spec.command.replaceAll('/', '')}`;
  controller.images[image] = { entrypoint: [spec.command] };
  return containerSpec(spec, { uri: `docker:${image}`, ...overrides });
}
const shell = (script, overrides) => specOf(program('sh', ['-c', script]), overrides);
const file = (path, kind, overrides) =>
  containerSpec(program(''), { uri: `file://${path}`, artifact: { path, kind }, ...overrides });
function write(name, content) {
  writeFileSync(join(foundation.scratch, name), content);
  return join(foundation.scratch, name);
}
const reasonOf = async (platform, spec) => (await run(platform, spec)).exit.reason;

describe('the stand-in for Cloud Foundry', () => platformContract(() => open(), specOf));

describe('an app', () => {
  it('is staged once for any number of launches and launchers', async () => {
    const asked = [];
    const bothAsked = Promise.withResolvers();
    foundation.intercept = async (request, handle) => {
      if (request !== 'POST /v3/builds') return handle();
      const turn = asked.push(handle) - 1;
      if (turn === 1) bothAsked.resolve(Promise.all(asked.map((each) => each())));
      return (await bothAsked.promise)[turn];
    };
    const platforms = [await open(), await open()];
    const runs = await Promise.all(
      [0, 1, 0, 1].map((at) => run(platforms[at], shell(`echo ${at}`))),
    );
    expect(runs.map(({ output }) => output).join('')).toBe('0\n1\n0\n1\n');
    await run(await open(), shell('true'));
    expect([controller.all('apps').length, controller.all('droplets').length]).toEqual([1, 1]);
    expect(controller.all('packages')[0].data).toMatchObject({
      username: 'ada',
      password: 'right',
    });
  });

  it('is replaced on a change, but not while a task of it runs', async () => {
    const platform = await open();
    const old = await platform.start(shell(FOREVER));
    const changed = () => shell('echo new', { deployment: 'changed' });
    expect(await reasonOf(platform, changed())).toContain('currently running applications');
    expect(await cloudFoundry.probe(account())).toBe('Space jobs of org data, tasks running: 1');
    old.stop();
    await old.exited;
    old.forget();
    expect((await run(platform, changed())).output).toBe('new\n');
    expect(controller.all('apps')).toHaveLength(1);
    expect(foundation.count(/^POST \/v3\/builds/)).toBe(2);
  });

  it('is staged again when its file changes, or somebody deletes it', async () => {
    const platform = await open();
    const launch = () => run(platform, file(join(foundation.scratch, 'my job'), 'executable'));
    expect((await launch()).exit.reason).toContain('no such file');
    write('my job', '#!/bin/sh\necho one');
    expect((await launch()).output).toBe('one\n');
    write('my job', '#!/bin/sh\necho other');
    expect((await launch()).output).toBe('other\n');
    controller.deleteApp(controller.all('apps').at(-1));
    expect((await eventually(launch)).output).toBe('other\n');
  });

  it('gets its deployer properties', async () => {
    const deployerProperties = {
      memory: '2g',
      'cloudfoundry.memory': '512',
      'cloudfoundry.disk': '700',
      'cloudfoundry.buildpack': 'own_buildpack',
      'cloudfoundry.services': 'warehouse',
      'cloudfoundry.java-opts': '-Xss1m',
      'cloudfoundry.env.Region': 'north',
    };
    const path = write('job', '#!/bin/sh\necho $JAVA_OPTS $Region');
    const { output } = await run(await open(), file(path, 'executable', { deployerProperties }));
    expect(output).toBe('-Xss1m north\n');
    expect(controller.all('tasks')[0]).toMatchObject({ memory_in_mb: 2048, disk_in_mb: 700 });
    expect(controller.all('apps')[0].lifecycle.data.buildpacks).toEqual(['own_buildpack']);
    expect(controller.all('service_credential_bindings')).toHaveLength(1);
  });

  it("passes any arguments unchanged through a start command that has the Java buildpack's eval", async () => {
    const zip = new ZipFile();
    zip.addBuffer(Buffer.from('web: A=1 && B=$A eval exec sh show'), 'Procfile');
    zip.addBuffer(Buffer.from('printf "%s\\0" "$SPRING_APPLICATION_JSON" "$@" | base64'), 'show');
    zip.end();
    const path = join(foundation.scratch, 'app.jar');
    await pipeline(zip.outputStream, createWriteStream(path));
    const text = fc.string({ unit: fc.constantFrom(...`'"\\$\`(){};&|* \n\r#!é🙂a`) });
    const args = ['$(id)', ...(await fc.sample(text, { seed: 1, numRuns: 500 }))];
    const spec = file(path, 'jar', { args, isSpring: true, properties: { a: "it's" } });
    const { output } = await run(await open(), spec);
    const received = Buffer.from(output, 'base64').toString().split('\0');
    expect(received).toEqual([`{"a":"it's"}`, ...args, '']);
  });

  it.each([
    [{ uri: 'docker:images.test/none' }, 'Staging failed: StagingError - no such image'],
    [{ deployerProperties: { memory: '8g' } }, 'exceeds space memory quota'],
    [{ deployerProperties: { 'cloudfoundry.services': 'none' } }, 'no service instance "none"'],
    [{ deployerProperties: { 'cloudfoundry.pushTaskAppsEnabled': 'false' } }, 'no staged app'],
    [{ args: ['x'.repeat(140_000)] }, 'more than 128 KiB'],
  ])('that cannot run is not started, with the reason (%#)', async (overrides, reason) => {
    expect(await reasonOf(await open(), shell('true', overrides))).toContain(reason);
  });
});

describe('a task', () => {
  it('has its secrets in no command, and leaves none on the app', async () => {
    const script =
      'printf %s "$DB_PASSWORD$MILLRACE_TASK_TOKEN" | wc -c; env | grep -c ^MILLRACE_LAUNC[H]';
    const secretProperties = { 'db.password': 'hunter2' };
    const spec = shell(script, { secretProperties, secretEnv: { MILLRACE_TASK_TOKEN: 'hunter3' } });
    expect((await run(await open(), spec)).output).toBe('14\n0\n');
    expect(JSON.stringify([controller.all('tasks'), controller.all('apps')])).not.toContain(
      'hunter',
    );
  });

  it('is masked after a restart too, or else its output is left out', async () => {
    const spec = shell('echo is hunter2', { secrets: ['hunter2'] });
    await (await open()).start(spec);
    const adopt = async (secrets) => {
      const task = await (await open()).attach(idOf(spec), new Date(), undefined, secrets);
      await task.exited;
      return outputOf(task);
    };
    expect(await adopt(() => ['hunter2'])).toBe('is ******\n');
    expect(await adopt(() => readFileSync('/no/such/secret'))).toMatch(/^\[millrace: a secret/);
  });

  it.each(['the reply is lost', 'the request arrives late'])('runs once when %s', async (fault) => {
    const marks = join(foundation.scratch, 'marks');
    const late = [];
    foundation.intercept = async (request, handle) => {
      if (!CREATE_TASK.test(request)) return handle();
      if (foundation.count(CREATE_TASK) > 1) return late.pop()().then(handle);
      if (fault.includes('late')) late.push(handle);
      else await handle();
    };
    const [platform, spec] = [await open(), shell(`echo ran >> ${marks}`)];
    await expect(platform.start(spec)).rejects.toThrow('did not answer');
    expect((await run(platform, spec)).exit.code).toBe(0);
    await eventually(() => expect(controller.running.size).toBe(0));
    expect(readFileSync(marks, 'utf8')).toBe('ran\n');
    const adopted = await (await open()).attach(idOf(spec), new Date());
    expect((await adopted.exited).code).toBe(0);
  });

  it.each([
    [
      'is cancelled by somebody else',
      (task) => controller.cancel(task),
      { interruptedBy: null, failure: 'Cloud Foundry ended the task: task was cancelled.' },
    ],
    [
      'runs out of memory',
      (task) => controller.end(task, 'APP/TASK/x: Exited with status 137 (out of memory)'),
      { signal: 'SIGKILL', failure: 'The task ran out of memory.' },
    ],
    [
      'loses its cell',
      (task) => controller.end(task, 'cell disappeared before completion'),
      { outcome: 'unknown' },
    ],
    [
      'loses its app',
      () => controller.deleteApp(controller.all('apps')[0]),
      { outcome: 'unknown' },
    ],
  ])('ends truthfully when it %s', async (_, befall, expected) => {
    const task = await (await open()).start(shell(FOREVER));
    await firstLine(task);
    befall(controller.all('tasks')[0]);
    expect(await task.exited).toMatchObject(expected);
  });

  it('is not taken for a late one when the app exits with the same status', async () => {
    const spec = shell('exit 213');
    await run(await open(), spec);
    const adopted = await (await open()).attach(idOf(spec), new Date());
    expect(await adopted.exited).toMatchObject({ code: 213 });
  });

  it('is not created when another launcher has finished the attempt', async () => {
    const task = await (await open()).start(shell('true'), undefined, async () => false);
    expect([(await task.exited).outcome, foundation.count(CREATE_TASK)]).toEqual([
      'not-started',
      0,
    ]);
  });

  it('keeps its exit code when its log is lost, and says so', async () => {
    controller.dropsLogs = true;
    const { exit, output } = await run(await open(), shell('echo hello; exit 4'));
    expect(exit).toMatchObject({ outcome: 'exited', code: 4 });
    expect(output).toContain('not in Log Cache');
  });

  it('is not created once it has been stopped', async () => {
    const stopping = new AbortController();
    foundation.intercept = (request, handle) => {
      if (request === 'POST /v3/builds') stopping.abort();
      return handle();
    };
    const marks = join(foundation.scratch, 'marks');
    const task = await (await open()).start(shell(`touch ${marks}`), stopping.signal);
    expect((await task.exited).outcome).toBe('not-started');
    expect([foundation.count(CREATE_TASK), existsSync(marks)]).toEqual([0, false]);
  });

  it('costs no request of its own while it runs, over any number of pages', async () => {
    const platform = await open();
    const tasks = await Promise.all([1, 2, 3, 4, 5].map(() => platform.start(shell('sleep 600'))));
    foundation.requests.length = 0;
    await eventually(() => expect(foundation.count(/logs/)).toBeGreaterThan(4));
    expect(foundation.count(/^GET \/v3\/tasks$/)).toBeLessThanOrEqual(
      3 * foundation.count(/logs/) + 3,
    );
    expect(foundation.count(/^GET \/(v3\/tasks$|logs)/)).toBe(foundation.requests.length);
    tasks.at(-1).stop();
    expect(await tasks.at(-1).exited).toMatchObject({ interruptedBy: 'stop' });
  });
});

describe('an account', () => {
  it('refreshes a token that is refused or about to end, and logs in again when it must', async () => {
    const platform = await open();
    await platform.attempts();
    foundation.accessTokens.clear();
    foundation.tokenSeconds = 0;
    await Promise.all([platform.attempts(), platform.attempts()]);
    foundation.tokenSeconds = 600;
    foundation.refreshTokens.clear();
    await platform.attempts();
    expect(foundation.grants.join()).toMatch(/^password(,refresh_token){2,3},password$/);
  });

  it('logs in as a client', async () => {
    const client = { username: undefined, clientId: 'robot', clientSecret: 'beep' };
    expect(await cloudFoundry.probe(account(client))).toContain('Space jobs');
  });

  it('tries a wrong password once, and names a wrong space', async () => {
    const platform = await open({ password: 'wrong' });
    for (const spec of [shell('true'), shell('true')])
      expect(await reasonOf(platform, spec)).toContain('refused the login of deployer');
    expect(foundation.grants).toHaveLength(1);
    await expect(cloudFoundry.probe(account({ space: 'x' }))).rejects.toThrow('no space "x"');
  });

  it('waits out the rate limit', async () => {
    foundation.intercept = (request, handle) => {
      // One window is closed altogether, whenever it begins.
      foundation.rateLimit = CREATE_TASK.test(request) && !foundation.limited ? 0 : 100;
      return handle();
    };
    expect((await run(await open(), shell('echo done'))).output).toBe('done\n');
    expect([foundation.limited, controller.all('tasks').length]).toEqual([1, 1]);
  });

  it('follows its tasks through an outage', async () => {
    const task = await (await open()).start(shell(FOREVER));
    const { intercept } = foundation;
    foundation.intercept = () => ({ status: 502, headers: { 'content-type': 'text/plain' } });
    task.stop();
    await eventually(() => expect(foundation.count(/cancel/)).toBeGreaterThan(1));
    foundation.intercept = intercept;
    expect(await task.exited).toMatchObject({ signal: 'SIGTERM', interruptedBy: 'stop' });
  });
});
