import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MillraceClient } from '@millrace/client';
import { eventually, TestServer } from '@millrace/testing';

/** Decades lie between two of its occurrences, so only a trigger or a backfill fires it. */
const RARELY = '0 0 3 ? FEB MON#5';

let server: TestServer;

beforeAll(async () => {
  server = await TestServer.start({ env: { TZ: 'America/Los_Angeles' } });
  await server.script('say', 'echo "$MILLRACE_LOGICAL_TIME" "$@"');
  await server.script('gated', 'while [ ! -e "$1" ]; do sleep 0.05; done');
});
afterAll(() => server.stop());

const cli = (...args: string[]) => server.cli('task', 'schedule', ...args);
const create = (scheduleName: string, rest = {}) =>
  server.client.schedules.create({
    scheduleName,
    taskDefinitionName: 'say',
    expression: RARELY,
    ...rest,
  });
const firings = async (name: string) =>
  (await server.client.schedules.firings(name, { size: 100 })).items.reverse();
const outcomes = async (name: string) =>
  (await firings(name)).map(({ state, executionState }) => executionState ?? state);
const reaches = (name: string, expected: string[]) =>
  eventually(async () => expect(await outcomes(name)).toEqual(expected));
const logOf = async (id: number | null) => {
  await server.client.executions.wait(Number(id));
  return server.client.executions.log(Number(id));
};

/** A schedule whose runs last until the returned function is called. */
async function gated(name: string, rest = {}) {
  await create(name, {
    taskDefinitionName: 'gated',
    arguments: [join(server.folder, name)],
    ...rest,
  });
  return () => server.file(name, '');
}

describe("SCDF's API", () => {
  it('creates from a form with an empty reply, lists and deletes', async () => {
    const created = await server.fetch('/tasks/schedules', {
      method: 'POST',
      body: new URLSearchParams({
        scheduleName: ' classic ',
        taskDefinitionName: 'say',
        properties:
          'scheduler.cron.expression=0,30 1 29 2 *,scheduler.cron.time-zone=Asia/Tokyo,scheduler.memory=1g,app.say.password=hunter2',
        arguments: '--a=1 --b=2',
      }),
    });
    expect([created.status, await created.text()]).toEqual([201, '']);

    const page = await (await server.fetch('/tasks/schedules/instances/say?platform=x')).json();
    expect(page._embedded.scheduleInfoResourceList).toMatchObject([
      {
        scheduleName: 'classic',
        taskDefinitionName: 'say',
        timeZone: 'Asia/Tokyo',
        arguments: ['--a=1', '--b=2'],
        scheduleProperties: {
          'spring.cloud.scheduler.cron.expression': '0,30 1 29 2 *',
          'deployer.*.memory': '1g',
          'app.say.password': '******',
        },
      },
    ]);

    for (const path of ['instances/say', 'never-existed'])
      expect((await server.fetch(`/tasks/schedules/${path}`, { method: 'DELETE' })).status).toBe(
        200,
      );
    expect((await server.fetch('/tasks/schedules/classic')).status).toBe(404);
    const audit = await server.client.auditRecords({ operations: ['SCHEDULE'] });
    expect(audit.items.map(({ auditAction }) => auditAction)).toEqual(['CREATE', 'DELETE']);
    expect(JSON.stringify(audit)).not.toContain('hunter2');
  });
});

describe('a schedule', () => {
  it('shows its next firings at creation, fires, and stops when paused', async () => {
    const { stdout } = await cli(
      ...['create', 'tick', '--definitionName', 'say', '--expression', '* * * * * *'],
      ...['--time-zone', 'Asia/Kolkata', '--properties', 'app.say.day=${schedule.date}'],
    );
    expect(stdout).toMatch(/^Created schedule 'tick'\nNext firings.*\n( {2}\S+\+05:30\n){5}$/);

    const first = await eventually(async () => {
      const [firing] = await firings('tick');
      expect(firing.executionId).not.toBeNull();
      return firing;
    });
    expect((await cli('pause', 'tick')).stdout).toBe("Paused schedule 'tick'\n");
    const [time, day] = (await logOf(first.executionId)).trim().split(' ');
    expect(new Date(time).toISOString()).toBe(first.logicalTime);
    expect(day).toBe(`--day=${time.slice(0, 10)}`);
    expect((await cli('list')).stdout).toMatch(/tick.*say.*Asia\/Kolkata.*paused/);
    expect((await cli('destroy', 'tick')).stdout).toBe("Deleted task schedule 'tick'\n");
  });

  it.each([
    [{ expression: '0 0 30 2 *' }, /never fire/],
    [{ timeZone: 'Berlin' }, /no time zone "Berlin"/],
    [{ catchUpWindow: 'soon' }, /"soon" is not a duration/],
    [{ version: '9' }, /task:say:9/],
    [{ taskDefinitionName: 'nothing' }, /task definition named nothing/],
    [{ properties: { 'app.say.password': '******' } }, /hidden value/],
  ])('is refused for %j', async (wrong, reason) => {
    await expect(create('wrong', wrong)).rejects.toThrow(reason);
  });

  it('keeps a secret when an editor sends back what it was shown', async () => {
    const shown = await create('edited', {
      arguments: ['--token=t0p', '--n=1'],
      properties: { 'app.say.url': 'http://example.test' },
    });
    await server.client.schedules.update('edited', {
      arguments: [shown.arguments[0], '--n=2'],
      properties: shown.properties,
    });
    const { executionId } = await server.client.schedules.trigger('edited');
    expect(await logOf(executionId)).toMatch(/ --url=http:\/\/example.test --token=t0p --n=2\n$/);
  });

  it('follows the default version unless one is pinned', async () => {
    const { apps, tasks, schedules } = server.client;
    for (const version of ['1', '2']) {
      const uri = pathToFileURL(server.file(`v${version}.sh`, `#!/bin/sh\necho ${version}`)).href;
      await apps.register({ type: 'task', name: 'versioned', version, uri });
    }
    await tasks.create({ name: 'release', definition: 'versioned' });
    await create('pinned', { taskDefinitionName: 'release', version: '1' });
    await apps.makeDefault({ type: 'task', name: 'versioned', version: '2' });
    const run = async () => logOf((await schedules.trigger('pinned')).executionId);

    expect(await run()).toBe('1\n');
    await cli('update', 'pinned', '--version', '');
    expect(await run()).toBe('2\n');
  });

  it('records a firing that cannot be planned as failed, and goes with its task', async () => {
    await server.script('doomed', 'true');
    await create('doomed', { taskDefinitionName: 'doomed' });
    await server.client.apps.unregister({ type: 'task', name: 'doomed' });

    const { code, stdout } = await cli('trigger', 'doomed');
    expect([code, stdout]).toEqual([1, expect.stringContaining('could not be found')]);
    expect(await outcomes('doomed')).toEqual(['failed']);
    await server.client.tasks.destroy('doomed');
    await expect(server.client.schedules.get('doomed')).rejects.toThrow(/Could not find schedule/);
  });
});

it('keeps a token to the schedules of the tasks that it covers', async () => {
  await create('foreign');
  const { token } = await server.client.access.createToken({
    name: 'team',
    roles: ['SCHEDULE'],
    tasks: ['gated'],
  });
  const { schedules } = new MillraceClient({ url: server.url, token });
  await schedules.create({ scheduleName: 'own', taskDefinitionName: 'gated', expression: RARELY });
  expect(await schedules.pause('own')).toEqual(['own']);
  for (const attempt of [
    () => schedules.trigger('foreign'),
    () => schedules.pauseAll(),
    () => schedules.update('own', { taskDefinitionName: 'say' }),
    () => schedules.update('own', { properties: { 'app.gated.x': '${secret:X}' } }),
  ])
    await expect(attempt()).rejects.toMatchObject({ kind: 'forbidden' });
});

it('gives the steps of a composed task its logical time', async () => {
  await server.client.tasks.create({ name: 'both', definition: 'a: say && b: say' });
  await create('composed', {
    taskDefinitionName: 'both',
    properties: { 'app.b.by': '${schedule.name}' },
  });
  const { executionId, logicalTime } = await server.client.schedules.trigger('composed');
  await server.client.executions.wait(Number(executionId));
  const { items } = await server.client.executions.list({ name: 'both-b' });
  expect(await logOf(items[0].executionId)).toBe(
    `${logicalTime.replace('.000', '')} --by=composed\n`,
  );
});

describe('on overlap', () => {
  const triggerTwice = async (name: string) => {
    await server.client.schedules.trigger(name);
    await reaches(name, ['running']);
    return server.client.schedules.trigger(name);
  };

  it('skips by default, and says for which run', async () => {
    const open = await gated('skips');
    const skipped = await triggerTwice('skips');
    const [running] = await firings('skips');
    expect(skipped.reason).toBe(`Execution ${running.executionId} had not ended.`);
    open();
    await reaches('skips', ['completed', 'skipped']);
    expect((await server.client.schedules.trigger('skips')).state).toBe('launched');
  });

  it('queues, and an edit does not disturb the run', async () => {
    const open = await gated('queues', { overlap: 'queue' });
    await triggerTwice('queues');
    await server.client.schedules.update('queues', { timeZone: 'Europe/Berlin' });
    expect(await outcomes('queues')).toEqual(['running', 'waiting']);
    open();
    await reaches('queues', ['completed', 'completed']);
  });

  it.each([
    ['replace', ['stopped', 'running']],
    ['allow', ['running', 'running']],
  ])('can %s', async (overlap, expected) => {
    const open = await gated(overlap, { overlap });
    await triggerTwice(overlap);
    await reaches(overlap, expected);
    open();
  });
});

describe('a backfill', () => {
  it('gives each day its logical time, once on the day that has no 02:30', async () => {
    await create('days', {
      expression: '30 2 28-30 3 *',
      timeZone: 'Europe/Berlin',
      arguments: ['since=${schedule.previous-time}'],
    });
    await cli('backfill', 'days', '--from', '2020-03-29', '--to', '2020-03-30');
    await reaches('days', ['completed', 'completed']);
    const logs = await Promise.all((await firings('days')).map((each) => logOf(each.executionId)));
    expect(logs).toEqual([
      '2020-03-29T03:30:00+02:00 since=2020-03-28T02:30:00+01:00\n',
      '2020-03-30T02:30:00+02:00 since=2020-03-29T03:30:00+02:00\n',
    ]);
  });

  it('keeps to its concurrency, waits while paused, and can be cancelled', async () => {
    const { schedules } = server.client;
    const open = await gated('years', { expression: '0 0 29 2 *', paused: true });
    await schedules.backfill('years', { from: '2008-01-01', to: '2020-12-31', concurrency: 2 });
    expect(await outcomes('years')).toEqual(Array(4).fill('waiting'));
    await schedules.resume('years');
    await reaches('years', ['running', 'running', 'waiting', 'waiting']);
    expect(await schedules.cancelBackfill('years')).toEqual({ cancelled: 2 });
    open();
    await reaches('years', ['completed', 'completed', 'cancelled', 'cancelled']);
  });
});
