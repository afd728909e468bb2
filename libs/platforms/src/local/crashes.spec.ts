import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { identify, isAlive, lockHolder, signalProcess, whenGone } from '@millrace/processes';
import { buildSync } from 'esbuild';
import { supervisorScript, useLocalPlatform } from '../fixtures/local.js';
import { firstLine, idOf, outputOf, run, shell } from '../fixtures/tasks.js';
import { LocalPlatform, stopLocalTasks } from '../index.js';

const local = useLocalPlatform();
const inScratch = (name) => join(local.scratch, name);
const untilGo = () => `until [ -e '${inScratch('go')}' ]; do sleep 0.02; done`;
const go = () => fs.writeFileSync(inScratch('go'), '');
const sleeper = (overrides) => shell('echo $$; exec sleep 600', overrides);

/** Runs a launcher in a process of its own, and kills it once it has opened or started. */
async function killedLauncher(specs, after = 'started') {
  const outfile = inScratch('launcher.mjs');
  if (!fs.existsSync(outfile)) {
    const entryPoints = [join(__dirname, '../fixtures/launcher.ts')];
    buildSync({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm' });
  }
  const args = [outfile, local.directory, supervisorScript, JSON.stringify(specs)];
  const launcher = spawn(process.execPath, args, { detached: true });
  await once(after === 'opened' ? launcher.stdout : launcher.stderr, 'data');
  process.kill(-launcher.pid, 'SIGKILL');
  await once(launcher, 'exit');
}

async function killSupervisor() {
  const supervisor = lockHolder(local.directory);
  signalProcess(supervisor, 'SIGKILL');
  await whenGone(supervisor);
}

async function attach(spec) {
  return (await local.open()).attach(idOf(spec), new Date());
}

describe('when the launcher is killed', () => {
  it('runs a task once and keeps its exit code, through ten kills', async () => {
    const spec = shell(`echo ran >> ../../../runs; ${untilGo()}; echo done; exit 9`);
    for (let kill = 0; kill < 10; kill++) {
      await killedLauncher([spec], kill < 3 || kill % 2 ? 'opened' : 'started');
    }
    go();
    const task = await attach(spec);
    expect(await task.exited).toMatchObject({ code: 9 });
    expect(outputOf(task)).toBe('done\n');
    expect(fs.readFileSync(inScratch('runs'), 'utf8')).toBe('ran\n');
  });

  it('enforces the timeout, records the exit, and lets the idle supervisor go', async () => {
    const spec = shell('echo begun; exec sleep 600', { timeoutMs: 1000 });
    await killedLauncher([spec]);
    await whenGone(lockHolder(local.directory));
    const task = await attach(spec);
    expect(await task.exited).toMatchObject({ signal: 'SIGTERM', interruptedBy: 'timeout' });
    expect(outputOf(task)).toBe('begun\n');
  });
});

describe('when the supervisor is killed', () => {
  it('follows an orphan and its output to an unknown end, and runs new tasks', async () => {
    const platform = await local.open();
    const task = await platform.start(shell(`echo before; ${untilGo()}; echo after`));
    await firstLine(task);
    await killSupervisor();
    expect((await run(platform, shell('exit 2'))).exit).toMatchObject({ code: 2 });
    go();
    expect(await task.exited).toMatchObject({ outcome: 'unknown' });
    expect(outputOf(task)).toBe('before\nafter\n');
  });

  it('leaves out the output that it can no longer mask', async () => {
    const spec = shell(`echo before; ${untilGo()}; echo hunter2`, { secrets: ['hunter2'] });
    const platform = await local.open();
    const task = await platform.start(spec);
    await firstLine(task);
    await killSupervisor();
    await platform.attempts();
    go();
    await task.exited;
    expect(outputOf(task)).toMatch(/^before\n\n\[millrace: [^\]]*left out\]\n$/);
  });

  it('still stops an orphan, and times one out', async () => {
    const platform = await local.open();
    const tasks = [
      await platform.start(sleeper()),
      await platform.start(sleeper({ timeoutMs: 2000 })),
    ];
    const pids = await Promise.all(tasks.map(firstLine));
    await killSupervisor();
    tasks[0].stop();
    expect((await tasks[0].exited).reason).toContain('It was stopped');
    expect((await tasks[1].exited).reason).toContain('It timed out');
    expect(pids.map(Number).map(identify)).toEqual([null, null]);
  });

  it('starts no attempt twice when it dies amid a burst', async () => {
    const platform = await local.open();
    await platform.attempts();
    const specs = Array.from({ length: 200 }, (_, n) => shell(`echo ${n} >> ../../../runs`));
    const supervisor = lockHolder(local.directory);
    specs[100] = shell(`echo 100 >> ../../../runs; kill -KILL ${supervisor.pid}`);
    const exits = await Promise.all(specs.map(async (spec) => (await run(platform, spec)).exit));
    const runs = fs.readFileSync(inScratch('runs'), 'utf8').trim().split('\n');
    expect(isAlive(supervisor)).toBe(false);
    expect(new Set(runs).size).toBe(runs.length);
    exits.forEach((exit, n) => {
      if (exit.outcome !== 'unknown') expect(runs).toContain(`${n}`);
    });
  });

  it('finds an orphan whose process id was not yet recorded', async () => {
    const spec = sleeper();
    const platform = await local.open();
    const pid = Number(await firstLine(await platform.start(spec)));
    await platform.close();
    await killSupervisor();
    const [record] = fs.readdirSync(join(local.directory, 'records'));
    const path = join(local.directory, 'records', record);
    fs.writeFileSync(path, fs.readFileSync(path, 'utf8').split('\n')[0]);
    const task = await attach(spec);
    task.stop();
    expect(await task.exited).toMatchObject({ outcome: 'unknown' });
    // Only Linux shows which process has the attempt's variables.
    if (process.platform !== 'linux') process.kill(pid);
    else expect(identify(pid)).toBeNull();
  });
});

it('has one supervisor for launchers that race', async () => {
  const platforms = await Promise.all([local.open(), local.open(), local.open(), local.open()]);
  const runs = await Promise.all(platforms.map((platform) => run(platform, shell('echo $PPID'))));
  const { pid } = lockHolder(local.directory);
  expect(runs.map(({ output }) => Number(output))).toEqual([pid, pid, pid, pid]);
});

it('says so when the supervisor cannot start', async () => {
  const options = { directory: local.directory, supervisorScript: inScratch('missing.js') };
  const platform = await LocalPlatform.open(options);
  await expect(platform.start(shell('')).finally(() => platform.close())).rejects.toMatchObject({
    code: 'SUPERVISOR_UNAVAILABLE',
    remedy: expect.stringContaining('supervisor.log'),
  });
});

describe('stopLocalTasks', () => {
  it('does nothing where nothing has run', async () => {
    expect(await stopLocalTasks(local.directory)).toBe(0);
    expect(fs.existsSync(local.directory)).toBe(false);
  });

  it('stops the tasks of an attached launcher, and the supervisor', async () => {
    const task = await (await local.open()).start(sleeper());
    const supervisor = lockHolder(local.directory);
    expect(await stopLocalTasks(local.directory)).toBe(1);
    expect(isAlive(supervisor)).toBe(false);
    expect(await task.exited).toMatchObject({ signal: 'SIGTERM', interruptedBy: 'stop' });
  });

  it('records the stops for a launcher that comes later', async () => {
    const specs = [sleeper(), sleeper()];
    await killedLauncher(specs);
    expect(await stopLocalTasks(local.directory)).toBe(2);
    expect(lockHolder(local.directory)).toBeNull();
    expect(await (await attach(specs[1])).exited).toMatchObject({ interruptedBy: 'stop' });
  });

  it('stops the orphans of a killed supervisor', async () => {
    const platform = await local.open();
    const pid = Number(await firstLine(await platform.start(sleeper())));
    await platform.close();
    await killSupervisor();
    expect(await stopLocalTasks(local.directory)).toBe(1);
    expect(identify(pid)).toBeNull();
  });
});
