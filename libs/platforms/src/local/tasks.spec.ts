import * as fs from 'node:fs';
import { join } from 'node:path';
import { identify } from '@millrace/processes';
import { eventually } from '@millrace/testing';
import { useLocalPlatform } from '../fixtures/local.js';
import { firstLine, idOf, outputOf, program, run, shell } from '../fixtures/tasks.js';

const local = useLocalPlatform();
let platform;
beforeEach(async () => void (platform = await local.open()));

function script(content, mode = 0o755) {
  const path = join(local.scratch, 'job');
  fs.writeFileSync(path, content, { mode });
  return program(path);
}

function filesOnDisk() {
  return fs
    .readdirSync(local.directory, { recursive: true })
    .map((name) => join(local.directory, name))
    .filter((path) => fs.statSync(path).isFile());
}

describe('a program that cannot start', () => {
  it.each([
    ['is not on PATH', () => program('no-such-program'), /not found on the task's PATH/],
    ['is not executable', () => script('echo', 0o644), /permission was denied.*chmod \+x/],
    ['is a folder', () => program(local.scratch), /Check that it is a file/],
    ['lacks its interpreter', () => script('#!/no/ruby -w\n'), /interpreter \/no\/ruby does not/],
    ['has Windows line ends', () => script('#!/bin/sh\r\n'), /carriage return.*LF/],
    ['has too large an argument', () => program('true', ['x'.repeat(3e6)]), /too large/],
    ['has a NUL in an argument', () => program('true', ['a\0b']), /NUL character/],
  ])('%s', async (_, spec, reason) => {
    const { exit } = await run(platform, spec());
    expect(exit).toMatchObject({ outcome: 'not-started', reason: expect.stringMatching(reason) });
    expect((await run(platform, shell('echo fine'))).output).toBe('fine\n');
  });
});

describe('processes', () => {
  it("gives a task none of the launcher's variables", async () => {
    const { output } = await run(platform, program('env'));
    expect(output.match(/^\w+/gm).sort()).toEqual([
      'MILLRACE_EXIT_MESSAGE_FILE',
      'MILLRACE_OUTPUTS_FILE',
      'PATH',
    ]);
  });

  it('leaves no process of a stopped group, even one that ignores SIGTERM', async () => {
    const stubborn = `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`;
    const task = await platform.start(shell(stubborn, { stopGraceMs: 300 }));
    const member = Number(await firstLine(task));
    task.stop();
    expect(await task.exited).toMatchObject({ signal: 'SIGTERM', interruptedBy: 'stop' });
    expect(identify(member)).toBeNull();
  });

  it('does not mistake a real-time signal for success', async () => {
    expect((await run(platform, shell('kill -40 $$; exit 3'))).exit).toMatchObject({ code: 3 });
  });

  it('lets a suspended task handle its stop', async () => {
    const task = await platform.start(shell(`trap 'exit 5' TERM; echo ready; kill -STOP $$`));
    await firstLine(task);
    task.stop();
    expect(await task.exited).toMatchObject({ code: 5 });
  });

  it('waits briefly for what the leader leaves behind, then ends it', async () => {
    const { exit, output } = await run(
      platform,
      shell(`(trap '' TERM; sleep 0.1; echo late; exec sleep 600) & echo $!`),
    );
    expect(exit).toMatchObject({ code: 0, interruptedBy: null });
    expect(output).toContain('late\n');
    expect(identify(Number(/\d+/.exec(output)[0]))).toBeNull();
  });

  it("keeps an escaped daemon's output out of later tasks", async () => {
    const daemon = `const child = require('child_process').spawn('sh',
      ['-c', 'while :; do echo noise; sleep 0.01; done'], { detached: true, stdio: ['ignore', 1, 2] });
      child.unref(); require('fs').writeFileSync(process.env.MILLRACE_EXIT_MESSAGE_FILE, '' + child.pid)`;
    const { exit } = await run(platform, program(process.execPath, ['-e', daemon]));
    try {
      expect((await run(platform, shell('sleep 0.2; echo mine'))).output).toBe('mine\n');
    } finally {
      process.kill(Number(exit.exitMessage));
    }
  });

  it('keeps the output of many tasks at once apart', async () => {
    const numbers = Array.from({ length: 150 }, (_, number) => `${number}`);
    for (let round = 0; round < 2; round++) {
      const runs = await Promise.all(numbers.map((n) => run(platform, program('printf', [n]))));
      expect(runs.map(({ output }) => output)).toEqual(numbers);
    }
  });
});

describe('files', () => {
  it('keeps a working directory across attempts, and as a leftover unless it is empty', async () => {
    const spec = shell('echo x >> count; cat count');
    const work = join(local.directory, 'work', `${spec.executionId}`);
    const first = await run(platform, spec);
    const second = await run(platform, { ...spec, attempt: 2 });
    expect(second.output).toBe('x\nx\n');
    expect(fs.statSync(work).mode & 0o777).toBe(0o700);
    first.task.forget();
    await platform.removeLeftovers([spec.executionId]);
    expect(fs.readdirSync(work)).toEqual(['count']);

    second.task.forget();
    expect(await platform.leftovers()).toEqual([spec.executionId]);
    await platform.removeLeftovers([spec.executionId]);
    expect(await platform.leftovers()).toEqual([]);
  });

  it('keeps an empty working directory that the next attempt is using', async () => {
    const spec = shell('true');
    const first = await run(platform, spec);
    await platform.start(program('sleep', ['600'], { ...idOf(spec), attempt: 2 }));
    first.task.forget();
    await platform.attempts();
    expect(fs.readdirSync(join(local.directory, 'work'))).toEqual([`${spec.executionId}`]);
  });

  it('bounds the disk that output takes, and frees it all when forgotten', async () => {
    const spec = program('head', ['-c', '20000000', '/dev/zero'], { outputLimit: 100_000 });
    const { task, output } = await run(platform, spec);
    const used = () => filesOnDisk().reduce((sum, path) => sum + fs.statSync(path).size, 0);
    expect(output).toHaveLength(100_000);
    expect(used()).toBeLessThan(160_000);
    task.forget();
    await platform.attempts();
    expect(used()).toBe(0);
  });

  it('reports the exit when output cannot be written, and owns up to the gap', async () => {
    const folder = join(local.directory, 'output');
    await platform.attempts();
    fs.rmdirSync(folder);
    const task = await platform.start(
      shell(`head -c 300000 /dev/zero; mkdir '${folder}'; sleep 0.2; echo back; exit 4`),
    );
    expect(await task.exited).toMatchObject({ code: 4 });
    expect(outputOf(task)).toMatch(/\d+ bytes of output could not be written.*back\n$/s);
  });

  it('says that output is missing when the disk never took it', async () => {
    await platform.attempts();
    fs.rmdirSync(join(local.directory, 'output'));
    const { output } = await run(platform, shell('echo lost'));
    expect(output).toBe('\n[millrace: 5 bytes of output could not be written to disk]\n');
  });

  it('writes no secret to any file, and closes its directory to other users', async () => {
    const task = await platform.start(
      shell('echo "$KEY" | tee "$MILLRACE_EXIT_MESSAGE_FILE"', {
        env: { PATH: '/usr/bin:/bin', KEY: 'hunter2' },
        secrets: ['hunter2'],
      }),
    );
    await task.exited;
    const contents = filesOnDisk().map((path) => fs.readFileSync(path, 'utf8'));
    expect(contents).toContain('******\n');
    expect(contents.join()).not.toContain('hunter2');
    expect(fs.statSync(local.directory).mode & 0o777).toBe(0o700);
  });

  it('cannot tell about an attempt that was claimed before the host started', async () => {
    const task = await platform.attach(idOf(shell('')), new Date(0));
    expect(await task.exited).toMatchObject({ outcome: 'unknown' });
    task.forget();
    await eventually(async () => expect(await platform.attempts()).toEqual([]));
  });
});

describe('results', () => {
  async function resultOf(variable, content) {
    const file = join(local.scratch, 'content');
    fs.writeFileSync(file, content);
    return (await run(platform, shell(`cp '${file}' "$${variable}"`))).exit;
  }

  it('reads outputs as people save them', async () => {
    const text = '\ufeffa=1\r\n\r\n# note\r\n b = ż=2 \r\nempty=\r\nn\0ul=x\0y\na=3';
    expect(await resultOf('MILLRACE_OUTPUTS_FILE', text)).toMatchObject({
      outputs: { a: '3', b: 'ż=2', empty: '', nul: 'xy' },
      resultProblem: null,
    });
  });

  it.each([
    ['a=1\n\noops\n', 'line 3 is not of the form key=value'],
    ['=1', 'line 1 is not'],
    [`a=${'x'.repeat(65_535)}`, 'larger than 64 KiB'],
    [Buffer.from('a=é', 'latin1'), 'not UTF-8'],
  ])('says why it cannot take outputs (%#)', async (content, problem) => {
    expect(await resultOf('MILLRACE_OUTPUTS_FILE', content)).toMatchObject({
      code: 0,
      resultProblem: expect.stringContaining(problem),
    });
  });

  it('cuts a long exit message between characters', async () => {
    const { exitMessage } = await resultOf('MILLRACE_EXIT_MESSAGE_FILE', `\0 ${'🙂'.repeat(1e5)}`);
    expect(exitMessage).toBe('🙂'.repeat(2500));
  });

  it.each(['mkfifo', 'mkdir', 'ln -s /dev/zero'])('is not held up by %s', async (make) => {
    const { exit } = await run(platform, shell(`${make} "$MILLRACE_OUTPUTS_FILE"`));
    expect(exit.resultProblem).toContain('not a regular file');
  });
});
