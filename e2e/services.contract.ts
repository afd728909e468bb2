import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  type ConnectPlainClient,
  eventually,
  type PlainClient,
  type RunningBroker,
  Topology,
} from '@millrace/testing';
import { linesOf, listen, reaches, until } from './fixtures/observe.js';
import { startWebhooks } from './fixtures/webhook.js';

interface RealBroker {
  profile: 'rabbitmq' | 'kafka';
  start(): Promise<RunningBroker>;
  connect: ConnectPlainClient;
  /** Has the launchers, which are stopped, receive requests that they have handled once more. */
  redeliver(url: string, sendAgain: () => Promise<void>): Promise<unknown>;
}

const LAUNCHERS = ['launcher-1', 'launcher-2'];
const SUBSCRIBERS = ['event-subscriber', 'event-subscriber-2'];
const LIMIT = 5;
const BURST_IDS = Array.from({ length: 500 }, (_, n) => `burst-${n}`);
const BURST = BURST_IDS.map((id) => ({ name: 'count', args: [id], correlationId: id }));

/**
 * What must hold with each service in its own process, on a real broker or else the built-in one.
 * Starting them all is slow, so the tests share one topology and build on each other.
 */
export function servicesContract(real?: RealBroker) {
  let broker: RunningBroker;
  let topology: Topology;
  let user: PlainClient;
  let hooks: Awaited<ReturnType<typeof startWebhooks>>;
  const received = [];

  const file = (name) => join(topology.folder, name);
  const send = (...requests) =>
    user.send(requests.map((each) => (typeof each === 'string' ? each : JSON.stringify(each))));
  const subscribe = (name, definition) =>
    topology.client.events.subscriptions.create({
      name,
      action: hooks.action(`/${name}`),
      ...definition,
    });
  /** Delivery is at least once, so a user skips the ids that it has seen. */
  const distinct = (events) => [...new Map(events.map((each) => [each.eventId, each])).values()];
  const eventsOf = (id) => distinct(received.filter(({ correlationId }) => correlationId === id));
  const posted = (name) => distinct(hooks.at(`/${name}`).map(({ event }) => event));
  const heard = (correlationId, state) =>
    eventually(() => {
      const last = eventsOf(correlationId).at(-1);
      expect(last).toMatchObject({ state });
      return last;
    });

  async function connect() {
    if (real) {
      user = await real.connect(broker.url, (body) => received.push(JSON.parse(body)));
      return;
    }
    const listener = await listen(topology.databaseUrl);
    listener.events.push = (event) => received.push(event);
    const destination = 'task-launch-requests';
    user = {
      send: (bodies) => listener.broker.publish(bodies.map((body) => ({ destination, body }))),
      close: listener.close,
    };
  }

  async function script(name, body) {
    writeFileSync(file(`${name}.sh`), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    const uri = pathToFileURL(file(`${name}.sh`)).href;
    await topology.client.apps.register({ type: 'task', name, uri });
    await topology.client.tasks.create({ name, definition: name });
  }

  async function cli(...words) {
    const { code, stdout, stderr } = await topology.spawn(...words).finished;
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  }

  /** A launcher on a busy machine may be taken for lost, and then corrects that. */
  function expectWholeStory(correlationId, state) {
    const events = eventsOf(correlationId);
    expect(events.map(({ sequence }) => sequence)).toEqual(events.map((_, n) => n + 1));
    expect([events[0]?.state, events.at(-1)?.state]).toEqual(['queued', state]);
    expect(new Set(events.map(({ executionId }) => executionId)).size).toBe(1);
  }

  beforeAll(async () => {
    hooks = await startWebhooks();
    broker = await real?.start();
    topology = await Topology.plan({
      profile: real?.profile ?? 'rabbitmq',
      brokerUrl: broker?.url,
      replicated: ['gateway', 'registry', 'event-subscriber'],
      env: {
        MILLRACE_MAX_CONCURRENT_TASKS: String(LIMIT),
        MILLRACE_LAUNCHER_LEASE: '4s',
        MILLRACE_DEAD_LETTER_THRESHOLD: '2',
      },
    });
  }, 600_000);

  afterAll(async () => {
    await user?.close();
    await topology?.stop();
    await broker?.stop();
    hooks.close();
  });

  it('keeps requests and events for services that have never run', async () => {
    await topology.start('gateway', 'gateway-2');
    await connect();
    const defined = script('hello', 'echo hello');
    await topology.start('registry', 'registry-2');
    await defined;
    await cli('events', 'publish', 'early', '{"eventId":"before"}');
    await subscribe('early', { destination: 'early' });
    await cli('events', 'publish', 'early', '{"eventId":"after"}');
    await send({ name: 'hello', correlationId: 'first' });

    await topology.start();
    await heard('first', 'completed');
    await eventually(() => expect(posted('early')).toEqual([{ eventId: 'after' }]));
    for (const service of topology.services.values())
      await eventually(async () => expect(await service.health('readiness')).toBe(200));
  });

  it('sets bad requests aside, alerts once, and replays them', async () => {
    await subscribe('alerts', { destination: 'dead-letter-events' });
    await send(
      '{oops',
      { name: 'later', correlationId: 'bad' },
      { name: 'hello', correlationId: 'good' },
    );
    await heard('good', 'completed');
    expect(await heard('bad', 'refused')).toMatchObject({ errorCode: 'NO_SUCH_TASK_DEFINITION' });
    await eventually(() =>
      expect(posted('alerts')).toMatchObject([{ owner: 'launcher', count: 2 }]),
    );
    const listed = await cli('dlq', 'list', 'task-launch-requests');
    expect(listed).toMatch(/\{oops .* not JSON/);
    expect(listed).toContain('task definition named later');

    await script('later', 'true');
    expect(await cli('dlq', 'replay', 'task-launch-requests')).toContain('Replayed 2');
    await heard('bad', 'completed');
    await eventually(async () => expect(await cli('dlq', 'list')).toMatch(/launcher .* 1 /));
    expect(await cli('dlq', 'purge', 'task-launch-requests', '--force')).toContain('Purged 1');
    expect(posted('alerts')).toHaveLength(1);
    // A second crossing. Its alert is looked for at the end, when it has had time to be repeated.
    await send('[]', '7');
  });

  it("tails one launch's renamed destination, where a subscription launches a task", async () => {
    const action = { type: 'launch', task: 'later', args: ['${event.executionId}'] };
    await subscribe('then', { destination: 'renamed', states: ['completed'], action });
    const tail = topology.spawn('events', 'tail', 'renamed');
    try {
      await eventually(() => expect(tail.stderr).toContain('Listening'));
      await send({
        name: 'hello',
        correlationId: 'renamed',
        args: ['--password=hunter2'],
        deploymentProps: {
          'app.hello.spring.cloud.stream.bindings.task-events.destination': 'renamed',
        },
      });
      const [line] = await tail.printed(/^.*"state":"completed".*\n/m);
      const { executionId, arguments: shown } = JSON.parse(line);
      expect(shown).toEqual(['--password=******']);
      const triggered = () =>
        distinct(received).filter((each) => each.arguments?.[0] === String(executionId));
      await eventually(() => expect(triggered().at(-1)).toMatchObject({ state: 'completed' }));
      expect(new Set(triggered().map((each) => each.executionId)).size).toBe(1);
      expect(eventsOf('renamed')).toEqual([]);
    } finally {
      await tail.kill();
    }
  });

  it('runs 500 requests once each, within the limit, while a launcher is killed and restarted', async () => {
    await script('count', `echo "1 $1 $PWD" >> '${file('runs')}'; echo "-1" >> '${file('runs')}'`);
    await send(...BURST.slice(0, 150));
    await eventually(() => expect(existsSync(file('runs'))).toBe(true));
    // The launcher dies while requests are arriving and its tasks are running.
    await send(...BURST.slice(150));
    await topology.service('launcher-1').kill();
    await topology.start('launcher-1');

    await eventually(() => {
      const completed = received.filter(
        (each) => each.taskName === 'count' && each.state === 'completed',
      );
      expect(distinct(completed).length).toBe(500);
    }, 100_000);
    for (const id of BURST_IDS) expectWholeStory(id, 'completed');
    expect((await topology.client.executions.list({ name: 'count' })).total).toBe(500);
    const runs = linesOf(file('runs')).map((line) => line.split(' '));
    expect(runs.flatMap(([, id]) => id ?? []).sort()).toEqual(BURST_IDS.toSorted());
    let running = 0;
    expect(Math.max(...runs.map(([step]) => (running += Number(step))))).toBeLessThanOrEqual(LIMIT);
  });

  it('marks the task of a vanished launcher lost, serves its log, and corrects it on return', async () => {
    await script('long', `echo "in $PWD"; ${until(file('go'))}; echo done; exit 7`);
    await send({ name: 'long', correlationId: 'long' });
    const { executionId } = await heard('long', 'running');
    const gateways = [topology.client, topology.clientOf(topology.service('gateway-2'))];
    const logs = () => Promise.all(gateways.map((each) => each.executions.log(executionId)));
    const [log] = await eventually(async () => {
      const found = await logs();
      expect(found[0]).toContain('launcher-');
      return found;
    });
    const [owner, other] = log.includes('launcher-1') ? LAUNCHERS : LAUNCHERS.toReversed();

    await topology.service(owner).kill();
    await heard('long', 'lost');
    expect(await logs()).toEqual([log, log]);
    const { executionId: meanwhile } = await gateways[1].tasks.launch({ name: 'hello' });
    await reaches(topology, meanwhile, 'completed');

    writeFileSync(file('go'), '');
    await topology.start(owner);
    expect(await heard('long', 'failed')).toMatchObject({ exitCode: 7 });
    expectWholeStory('long', 'failed');
    expect(await logs()).toEqual([`${log}done\n`, `${log}done\n`]);
    expect(await topology.service(other).health('liveness')).toBe(200);
  });

  it('has alerted once for each crossing, though two subscribers count', async () => {
    await eventually(() => expect(posted('alerts').map(({ count }) => count)).toEqual([2, 2]));
    const logs = SUBSCRIBERS.map((name) => topology.service(name).process.stderr);
    expect(logs.join().match(/Alert: /g)).toHaveLength(2);
  });

  if (real) {
    it('changes no result and loses no event when the broker is killed mid-run', async () => {
      await script('gated', `${until(file('open'))}; exit $1`);
      await subscribe('gated', { taskNames: ['gated'], states: ['completed', 'failed'] });
      const codes = Array.from({ length: 12 }, (_, n) => n % 3);
      await send(
        ...codes.map((code, n) => ({ name: 'gated', args: [`${code}`], correlationId: `g${n}` })),
      );
      const ids = await eventually(() => codes.map((_, n) => eventsOf(`g${n}`)[0].executionId));
      await user.close();
      user = undefined;

      const tail = topology.spawn('events', 'tail', 'quiet');
      try {
        await eventually(() => expect(tail.stderr).toContain('Listening'));
        await broker.kill();
        await eventually(() => expect(tail.stderr).toContain('the broker is out of reach'));
      } finally {
        await tail.kill();
      }
      writeFileSync(file('open'), '');
      const stateOf = (code) => (code === 0 ? 'completed' : 'failed');
      for (const [n, code] of codes.entries())
        expect(await reaches(topology, ids[n], stateOf(code))).toMatchObject({ exitCode: code });
      const launcher = topology.service('launcher-1');
      await eventually(async () => expect(await launcher.health('readiness')).toBe(503));
      expect(await launcher.health('liveness')).toBe(200);
      await topology.service('registry').kill();
      await topology.service('registry-2').kill();

      await Promise.all([topology.start('registry'), broker.restart()]);
      await eventually(connect);
      await eventually(() => codes.forEach((code, n) => expectWholeStory(`g${n}`, stateOf(code))));
      await eventually(() => expect(posted('gated')).toHaveLength(codes.length));
      await script('afterwards', 'true');
      await send({ name: 'afterwards', correlationId: 'afterwards' });
      await heard('afterwards', 'completed');
    });
  }

  it('drains each service on SIGTERM, and leaves running tasks to their launcher', async () => {
    await script('patient', until(file('end')));
    await send({ name: 'patient', correlationId: 'patient' });
    const { executionId } = await heard('patient', 'running');
    const running = [...topology.services].filter(([, each]) => !each.process.child.signalCode);
    const ends = await Promise.all(
      running.map(async ([name, each]) => [name, (await each.kill('SIGTERM')).code]),
    );
    expect(ends).toEqual(running.map(([name]) => [name, 0]));

    writeFileSync(file('end'), '');
    await topology.start('gateway', ...LAUNCHERS);
    await reaches(topology, executionId, 'completed');
  });

  if (real) {
    it('launches nothing for requests without a key that are delivered again', async () => {
      await Promise.all(LAUNCHERS.map((name) => topology.service(name).kill('SIGTERM')));
      await eventually(() => real.redeliver(broker.url, () => send(...BURST)));
      await topology.start('launcher-1');
      await send({ name: 'hello', correlationId: 'last' });
      await heard('last', 'completed');
      expect((await topology.client.executions.list({ name: 'count' })).total).toBe(500);
    });
  }
}
