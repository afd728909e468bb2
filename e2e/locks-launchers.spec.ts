import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { deployerProperties } from '@millrace/task';
import { CommandRun, eventually, TestServer } from '@millrace/testing';
import * as fc from 'fast-check';
import { GATED, launchGated } from './data-aware-fixtures/gated.js';
import { linesOf, reaches } from './fixtures/observe.js';

const LEASE = ['--launcher-lease', '3s'];

let server;
const launchers = {};
async function startLauncher(label) {
  const options = ['--launcher-labels', label, '--launcher-capacity', '3', '--url', server.url];
  launchers[label] = new CommandRun(['serve', 'launcher', ...options, ...LEASE], {
    MILLRACE_DATABASE_URL: server.databaseUrl,
    MILLRACE_DATA_DIR: join(server.folder, label),
  });
  await launchers[label].printed(/ready at/);
}

beforeAll(async () => {
  server = await TestServer.start({ args: ['--launcher-capacity', '2', ...LEASE] });
  await Promise.all(['east', 'west'].map(startLauncher));
  await server.script('gated', GATED);
});
afterAll(async () => {
  for (const label of Object.keys(launchers))
    await new CommandRun(['down', '--data-dir', join(server.folder, label)], {}).finished;
  await server.stop();
});

describe('with three launchers', () => {
  it('no two conflicting tasks ever run together, through revocations and kills, and all end', async () => {
    // The order of the lines in one file shows who ran beside whom, without any clock.
    await server.script(
      'noting',
      `trap 'echo "- $1" >> "$2"; exit' TERM EXIT; echo "+ $1 $MILLRACE_LOCK_VERSION" >> "$2"; sleep 0.03`,
    );
    const journal = join(server.folder, 'journal');
    const tasks = await fc.sample(
      fc.record({
        start: fc.nat(12),
        length: fc.constantFrom(1, 1, 2, 5),
        lockType: fc.constantFrom('exclusive', 'exclusive', 'shared'),
        groupId: fc.constantFrom(undefined, undefined, 'g', 'h'),
        priority: fc.constantFrom(0, 0, 0, 1, 2),
        requiredCapacity: fc.constantFrom(1, 1, 2),
        launcherLabels: fc.constantFrom(undefined, undefined, ['east'], ['west']),
        stopsAnother: fc.constantFrom(false, false, false, false, false, true),
      }),
      { seed: 8, numRuns: 120, unbiased: true },
    );

    const ids = [];
    let restart;
    for (const [index, { start, length, stopsAnother, ...policy }] of tasks.entries()) {
      const interval = `${2000 + start}/P${length}Y`;
      const { executionId } = await server.client.tasks.launch({
        name: 'noting',
        args: [`${index}`, journal],
        whenFull: 'queue',
        deploymentProps: deployerProperties('noting', { ...policy, dataSource: 'd', interval }),
      });
      ids.push(executionId);
      if (stopsAnother) await server.client.executions.stop(ids[Math.max(index - start, 0)]);
      if (index === 50) restart = launchers.east.kill().then(() => startLauncher('east'));
      await sleep(10);
    }
    await restart;
    await eventually(async () => expect((await server.client.locks.list()).items).toEqual([]));
    const { items } = await server.client.executions.list({ name: 'noting', size: tasks.length });
    expect(new Set(items.map(({ state }) => state))).toEqual(new Set(['completed', 'stopped']));

    const conflict = (a, b) =>
      a.start < b.start + b.length &&
      b.start < a.start + a.length &&
      [a.lockType, b.lockType].includes('exclusive') &&
      !(a.groupId && a.groupId === b.groupId && a.version === b.version);
    const running = new Map();
    const earlier = [];
    for (const [sign, index, version] of linesOf(journal).map((line) => line.split(' '))) {
      running.delete(index);
      if (sign === '-') continue;
      const run = { ...tasks[index], version: Number(version) };
      expect([...running.values()].filter((other) => conflict(run, other))).toEqual([]);
      expect(
        earlier.filter((other) => conflict(run, other) && other.version >= run.version),
      ).toEqual([]);
      running.set(index, run);
      earlier.push(run);
    }
    expect(earlier.length).toBeGreaterThanOrEqual(items.filter(({ exitCode }) => !exitCode).length);
  });

  it('an availability group has one task on each', async () => {
    const replicas = [];
    while (replicas.length < 4)
      replicas.push(await launchGated(server, { availabilityGroup: 'r' }));
    await Promise.all(replicas.slice(0, 3).map((each) => each.runs()));
    await eventually(async () =>
      expect((await replicas[3].get()).reason).toContain('availability group "r"'),
    );
    await Promise.all(replicas.map((each) => each.finish()));
  });

  it('a lost execution keeps its lock until an operator releases it, and is stopped if it returns', async () => {
    const holder = await launchGated(server, { dataSource: 'lost', launcherLabels: ['west'] });
    await holder.runs();
    await launchers.west.kill();
    await reaches(server, holder.id, 'lost');
    const waiter = await launchGated(server, { dataSource: 'lost' });
    expect((await waiter.waitsFor(holder)).reason).toContain(`millrace lock release ${holder.id}`);

    const { stdout } = await server.cli('lock', 'release', `${holder.id}`, '--force');
    expect(stdout).toContain('Released lost');
    await waiter.finish();
    await startLauncher('west');
    await reaches(server, holder.id, 'stopped');
  });
});
