import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import {
  identify,
  isAlive,
  lockDirectory,
  lockHolder,
  signalGroup,
  whenGone,
  whenGroupGone,
} from './index.js';

const scratch = mkdtempSync(join(tmpdir(), 'millrace-processes-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const nextLine = async (child) => String((await once(child.stdout, 'data'))[0]).trim();

it('tells a process from another with its id, and sees it end', async () => {
  const child = spawn('sleep', ['600']);
  const identity = JSON.parse(JSON.stringify(identify(child.pid)));
  expect(isAlive(identity)).toBe(true);
  expect(isAlive({ ...identity, started: `1${identity.started}` })).toBe(false);
  child.kill();
  await once(child, 'exit');
  expect(isAlive(identity)).toBe(false);
});

it('counts a zombie, and a group of zombies, as gone', async () => {
  // The parent blocks on its input, and so never reaps the child.
  const script = `const { pid } = require('child_process').spawn('true', { detached: true });
    require('fs').writeSync(1, pid + '\\n'); require('fs').readSync(0, Buffer.alloc(1))`;
  const parent = spawn(process.execPath, ['-e', script]);
  try {
    const pid = Number(await nextLine(parent));
    await whenGroupGone(pid);
    expect(signalGroup(pid, 0)).toBe(true);
    expect(identify(pid)).toBeNull();
  } finally {
    parent.kill();
  }
});

it('refuses a directory in use, naming its holder, until it is released', () => {
  const directory = join(scratch, 'new', 'data');
  expect(lockHolder(directory)).toBeNull();
  const release = lockDirectory(directory);
  expect(lockHolder(directory)).toEqual(identify(process.pid));
  expect(() => lockDirectory(directory)).toThrow(
    expect.objectContaining({
      message: `The data directory ${directory} is in use by process ${process.pid}.`,
      remedy: expect.stringContaining('millrace down --data-dir'),
    }),
  );
  release();
  expect(lockHolder(directory)).toBeNull();
  lockDirectory(directory)();
});

it('gives the lock of a killed holder to exactly one of those who race for it', async () => {
  const [outfile, directory] = [join(scratch, 'contender.mjs'), join(scratch, 'raced')];
  const entryPoints = [join(__dirname, 'fixtures/contender.ts')];
  buildSync({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm' });
  const contenders = Array.from({ length: 8 }, () => spawn(process.execPath, [outfile, directory]));
  try {
    await Promise.all(contenders.map(nextLine));
    while (contenders.length > 0) {
      for (const contender of contenders) contender.stdin.write('go');
      const results = await Promise.all(contenders.map(nextLine));
      expect(results.filter((result) => result === 'won')).toHaveLength(1);
      const [winner] = contenders.splice(results.indexOf('won'), 1);
      const holder = lockHolder(directory);
      winner.kill('SIGKILL');
      expect(holder.pid).toBe(winner.pid);
      await whenGone(holder);
    }
  } finally {
    for (const contender of contenders) contender.kill();
  }
});
