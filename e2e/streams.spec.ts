import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, TestServer } from '@millrace/testing';
import { streamDriver } from './streams-fixtures/driver.js';
import { streamsContract } from './streams.contract.js';

let server: TestServer;
const driver = streamDriver(() => server);
const { deploy, post, output, instances } = driver;

beforeAll(async () => {
  server = await TestServer.start({ env: { MILLRACE_SECRET_WORD: 'swordfish' } });
});
afterEach(() => driver.streams.destroyAll());
afterAll(() => server.stop());

describe('streams on the built-in broker', () => streamsContract(() => server));

describe("a stream's life", () => {
  it('is created, updated, scaled, rolled back, undeployed and destroyed by the command', async () => {
    const say = async (...args) => {
      const { code, stdout, stderr } = await server.cli('stream', ...args);
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      return stdout;
    };
    const logged = (text) =>
      eventually(async () =>
        expect((await driver.streams.logs('shop'))['shop.log']).toContain(text),
      );
    const definition = "http --port=0 | transform --expression=payload+'1' | log";
    expect(await say('create', 'shop', '--definition', definition, '--deploy', '--wait')).toContain(
      "Created new stream 'shop'",
    );
    const [source] = await instances('shop', 'http');

    await say('update', 'shop', '--properties', "app.transform.expression=payload+'2'", '--wait');
    await post('shop', ['new']);
    await logged('new2');
    await say(
      'scale',
      'app',
      'instances',
      '--name',
      'shop',
      '--applicationName',
      'log',
      '--count',
      '2',
      '--wait',
    );
    expect(await instances('shop', 'log')).toHaveLength(2);
    await say('rollback', 'shop', '--wait');
    await post('shop', ['old']);
    await logged('old1');
    expect(await instances('shop', 'http')).toEqual([source]);

    const shown = await Promise.all(
      ['history', 'status', 'logs', 'manifest'].map((verb) => say(verb, 'shop')),
    );
    expect(shown.join()).toMatch(
      /3 .*DEPLOYED.*Rollback complete.*shop\.log-0.*old1.*spel\.function\.expression/s,
    );
    await expect(driver.streams.deploy('shop')).rejects.toMatchObject({
      code: 'STREAM_ALREADY_DEPLOYED',
    });
    await say('undeploy', 'shop');
    expect((await driver.streams.get('shop')).status).toBe('undeployed');
    await expect(fetch(source.attributes.url)).rejects.toThrow();
    await say('destroy', 'shop');
    expect(await driver.streams.list()).toEqual([]);
  });

  it.each([
    ['http | nothing', {}, "'nothing' with type 'sink' does not exist"],
    ['http | | log', {}, '118E:(pos 7)'],
    [
      'http | filter --expression=T(Runtime).getRuntime() | log',
      {},
      'Runtime.getRuntime is not supported',
    ],
    ['http | filter --expresion=true | log', {}, 'no option --expresion'],
    ['http | script --script=( | log', {}, 'not valid JavaScript'],
    ["time --cron='0 0 9 1 * MON' | log", {}, 'ambiguous'],
    ['http | log', { 'app.lag.level': 'WARN' }, 'addressed to no app'],
    ['http | log', { 'deployer.http.count': '2' }, 'runs as one instance'],
    [':millrace-registry > log', {}, 'internal to Millrace'],
    [':task-launch-requests --group=millrace > log', {}, 'reserved'],
    ['time --task-name=t --args=${secret:WORD} | log', {}, 'names a secret'],
  ])('refuses %s, and creates nothing', async (definition, properties, message) => {
    await expect(
      driver.streams.create({ name: 'bad', definition, deploy: true, properties }),
    ).rejects.toMatchObject({
      kind: expect.stringMatching(/invalid|forbidden/),
      message: expect.stringContaining(message),
    });
    expect(await driver.streams.list()).toEqual([]);
  });

  it("answers in SCDF's forms, with secrets masked", async () => {
    const body = new URLSearchParams({
      name: 'form',
      definition: 'time | jdbc --password=hunter2',
      deploy: 'false',
    });
    const created = await server.fetch('/streams/definitions', { method: 'POST', body });
    expect(created.status).toBe(201);
    expect(await created.json()).toMatchObject({
      originalDslText: "time | jdbc --password='******'",
      status: 'undeployed',
    });
    expect((await server.fetch('/streams/definitions', { method: 'POST', body })).status).toBe(409);
    expect(await driver.streams.validate('form')).toMatchObject({
      appStatuses: { 'source:time': 'valid', 'sink:jdbc': 'invalid' },
      problems: { 'sink:jdbc': expect.stringContaining('--url') },
    });
    await driver.streams.create({ name: 'tap', definition: ':form.time > log' });
    expect((await driver.streams.related('form')).map(({ name }) => name)).toEqual(['form', 'tap']);
    expect((await driver.streams.apps('form')).map(({ label }) => label)).toEqual(['time', 'jdbc']);
    expect((await server.fetch('/streams/deployments/none', { method: 'POST' })).status).toBe(404);
  });

  it('restarts a crashed app, alerts through stream-events, and hides secrets in its log', async () => {
    const events = output();
    await deploy(
      `:stream-events > transform --expression=payload.streamName+payload.state | ${events.sink}`,
    );
    await server.script('page', 'true');
    await server.client.events.subscriptions.create({
      name: 'on-call',
      destination: 'stream-events',
      states: ['partial'],
      action: { type: 'launch', task: 'page', args: ['${event.streamName}'] },
    });
    const pidFile = join(driver.folder(), 'pid');
    await driver.register(
      'sink',
      'frail',
      `(await import('node:fs')).writeFileSync('${pidFile}', String(process.pid));
       sink((text, { properties }) => console.log(text, properties.word));`,
    );
    const name = await deploy('http --port=0 | frail --word=${secret:WORD}');
    await expect(
      server.client.apps.unregister({ type: 'sink', name: 'frail' }),
    ).rejects.toMatchObject({ kind: 'conflict' });
    process.kill(Number(readFileSync(pidFile, 'utf8')), 'SIGKILL');
    await post(name, ['${secret:WORD}']);
    await eventually(async () => {
      const states = events
        .lines()
        .filter((line) => line.startsWith(name))
        .map((line) => line.slice(name.length));
      expect(states).toEqual(['deploying', 'deployed', 'partial', 'deployed']);
      expect((await server.client.executions.list({ name: 'page' })).items).toMatchObject([
        { arguments: [name] },
      ]);
      expect((await driver.streams.logs(name))[`${name}.frail`]).toMatch(
        /SIGKILL.*\$\{secret:WORD\} \*{6}/s,
      );
    });
    expect((await instances(name, 'frail'))[0].attributes.restarts).toBe('1');
  });

  it('names the cause when an app cannot start, and can still be destroyed', async () => {
    const first = await deploy('http --port=0 | log');
    const [{ attributes }] = await instances(first, 'http');
    await driver.streams.create({
      name: 'second',
      definition: `http --port=${attributes.port} > :nowhere`,
      deploy: true,
    });
    expect(await driver.streams.wait('second')).toMatchObject({
      status: 'failed',
      statusDescription: expect.stringContaining('EADDRINUSE'),
    });
    await driver.streams.destroy('second');
    expect(await instances('second', 'http')).toEqual([]);
  });
});

describe('streams that launch tasks', () => {
  it("runs the examples of SCDF's manual, and shows the launches on :task-events", async () => {
    await server.client.apps.register({
      type: 'source',
      name: 'timestamp-tlr',
      uri: 'builtin:source.time',
    });
    await server.script('tick', 'true');
    await server.client.tasks.create({ name: 'both', definition: 'AAA: tick && BBB: tick' });
    const events = await deploy(':task-events > log');
    const chained = String.raw`--spring.cloud.function.definition=\"timeSupplier|taskLaunchRequestFunction\"`;
    await deploy(
      `timestamp-tlr --fixed-delay=60000 --task.launch.request.task-name=tick ${chained} --task.launch.request.args=foo=bar --task.launch.request.arg-expressions=time=payload | tasklauncher-sink`,
    );
    await deploy(
      `timestamp-tlr --fixed-delay=60000 ${chained} --task.launch.request.task-name=both | task-launcher-dataflow`,
    );
    await eventually(async () => {
      const { items } = await server.client.executions.list();
      expect(items.find(({ taskName }) => taskName === 'tick').arguments).toEqual([
        'foo=bar',
        expect.stringMatching(/^time=\d\d\/\d\d\/\d\d \d\d:/),
      ]);
      expect(items.find(({ taskName }) => taskName === 'both').state).toBe('completed');
      expect((await driver.streams.logs(events))[`${events}.log`]).toContain('"taskName":"tick"');
    });
  });

  it('launches for what a processor sends on', async () => {
    await server.script('each', 'true');
    const launching = '--task-name=each --arg-expressions=part=payload';
    await driver.post(
      await deploy(`http --port=0 | splitter --delimiters=, ${launching} | task-launcher`),
      ['a,b'],
    );
    await eventually(async () => {
      const { items } = await server.client.executions.list({ name: 'each' });
      expect(items.flatMap((each) => each.arguments).sort()).toEqual(['part=a', 'part=b']);
    });
  });

  it("shows a launch's events on a destination of its own", async () => {
    await server.script('elsewhere', 'true');
    const name = await deploy(':myTaskEvents > log');
    const deploymentProps = {
      'app.elsewhere.spring.cloud.stream.bindings.task-events.destination': 'myTaskEvents',
    };
    await server.run({ name: 'elsewhere', deploymentProps });
    await eventually(async () =>
      expect((await driver.streams.logs(name))[`${name}.log`]).toContain('"completed"'),
    );
  });

  it('lets no request name a secret or set the runtime', async () => {
    await server.script('guarded', 'true');
    const name = await deploy('http --port=0 | task-launcher');
    const requests = [
      { 'app.guarded.x': '${secret:WORD}' },
      { 'deployer.guarded.local.javaCmd': 'sh' },
    ];
    await post(
      name,
      requests.map((deploymentProps) => JSON.stringify({ name: 'guarded', deploymentProps })),
    );
    const group = { destination: `${name}.http`, group: name };
    await eventually(async () =>
      expect((await server.client.events.deadLetters.list(group)).count).toBe(2),
    );
    expect((await server.client.executions.list({ name: 'guarded' })).total).toBe(0);
  });
});
