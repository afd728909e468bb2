import { eventually } from '@millrace/testing';
import { firstValueFrom, lastValueFrom } from 'rxjs';
import { firstLine, idOf, outputOf, program as localProgram, run } from './fixtures/tasks.js';
import type { Platform } from './platform.js';

/**
 * What every platform must do. Each call of `open` within a test reaches the same tasks.
 * `specOf` turns a local spec into one that runs the same command line on the platform.
 */
export function platformContract(open: () => Promise<Platform>, specOf = (spec) => spec) {
  const program = (...given) => specOf(localProgram(...given));
  const shell = (script, overrides = {}) => program('sh', ['-c', script], overrides);
  let platform: Platform;
  beforeEach(async () => void (platform = await open()));
  afterEach(() => platform.close());

  async function restart() {
    await platform.close();
    platform = await open();
  }

  const waitForever = 'echo ready; while :; do sleep 0.05; done';

  it('reports the exit code, and stdout and stderr in the order written', async () => {
    const { task, exit, output } = await run(
      platform,
      shell('echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr; exit 3'),
    );
    expect({ ...exit, externalId: undefined }).toEqual({
      outcome: 'exited',
      code: 3,
      signal: null,
      interruptedBy: null,
      exitMessage: null,
      outputs: {},
      resultProblem: null,
      at: expect.any(Date),
    });
    expect(exit.at >= task.startedAt).toBe(true);
    expect(output).toBe('1\n2\n3\n4\n');
    expect(outputOf(task, 4)).toBe('3\n4\n');
  });

  it('names the signal that killed a task', async () => {
    const { exit } = await run(platform, shell('kill -KILL $$'));
    expect(exit).toMatchObject({ code: null, signal: 'SIGKILL', interruptedBy: null });
  });

  it('passes arguments and variables byte for byte, and gives no input', async () => {
    const args = [
      'a b',
      '',
      'x,y',
      `"it's"`,
      '\\n\\',
      '{"a": [1]}',
      '$(id)',
      '*',
      'żółć 🙂',
      'l\nm',
    ];
    const script = 'cat; printf "[%s]" "$VALUE" "$@"';
    const env = { PATH: '/usr/bin:/bin', VALUE: 'é=$HOME' };
    const { output } = await run(platform, program('sh', ['-c', script, 'sh', ...args], { env }));
    expect(output).toBe([env.VALUE, ...args].map((text) => `[${text}]`).join(''));
  });

  it('reports a missing program as not started', async () => {
    const { task, exit } = await run(platform, program('/no/such/program'));
    expect(task.startedAt).toBeNull();
    expect(exit).toMatchObject({
      outcome: 'not-started',
      reason: expect.stringContaining('/no/such/program'),
    });
  });

  it('collects the exit message and the outputs', async () => {
    const { exit } = await run(
      platform,
      shell(`echo ' NO DATA ' > "$MILLRACE_EXIT_MESSAGE_FILE"
        printf 'rows=12\\nquery=a=b\\n' > "$MILLRACE_OUTPUTS_FILE"`),
    );
    expect(exit).toMatchObject({ exitMessage: 'NO DATA', outputs: { rows: '12', query: 'a=b' } });
  });

  it('masks secrets in the output, the exit message and the outputs', async () => {
    const { exit, output } = await run(
      platform,
      shell(
        `printf 'is hunt'; sleep 0.2; echo er2; printf hunt
        echo "bad $KEY" > "$MILLRACE_EXIT_MESSAGE_FILE"; echo "key=$KEY" > "$MILLRACE_OUTPUTS_FILE"`,
        { env: { PATH: '/usr/bin:/bin', KEY: 'hunter2' }, secrets: ['hunter2'] },
      ),
    );
    expect(output).toBe('is ******\nhunt');
    expect(exit).toMatchObject({ exitMessage: 'bad ******', outputs: { key: '******' } });
  });

  it('keeps the first and the last half of output past the limit', async () => {
    const all = Array.from({ length: 20_000 }, (_, index) => `${index + 1}\n`).join('');
    const { task, output } = await run(platform, program('seq', ['20000'], { outputLimit: 1000 }));
    expect(output).toBe(all.slice(0, 500) + all.slice(-500));
    for (const { offset, bytes } of task.readOutput(0)) {
      expect(bytes.toString()).toBe(all.slice(offset, offset + bytes.length));
    }
  });

  it('announces output while the task runs, and completes on exit', async () => {
    const task = await platform.start(shell(waitForever));
    await firstValueFrom(task.outputGrew);
    expect(outputOf(task)).toBe('ready\n');
    task.stop();
    await lastValueFrom(task.outputGrew, { defaultValue: undefined });
    expect(await task.exited).toMatchObject({ signal: 'SIGTERM', interruptedBy: 'stop' });
  });

  it('tells that a task was stopped even when it then exits with 0', async () => {
    const task = await platform.start(shell(`trap 'exit 0' TERM; ${waitForever}`));
    await firstLine(task);
    task.stop();
    task.stop();
    expect(await task.exited).toMatchObject({ code: 0, interruptedBy: 'stop' });
  });

  it('kills a task that outlasts its grace period', async () => {
    const task = await platform.start(shell(`trap '' TERM; ${waitForever}`, { stopGraceMs: 200 }));
    await firstLine(task);
    task.stop();
    expect(await task.exited).toMatchObject({ signal: 'SIGKILL', interruptedBy: 'stop' });
  });

  it('ends a task at its timeout', async () => {
    const { exit } = await run(platform, program('sleep', ['600'], { timeoutMs: 100 }));
    expect(exit).toMatchObject({ signal: 'SIGTERM', interruptedBy: 'timeout' });
  });

  it('lets a task with a timeout of months finish', async () => {
    const { exit } = await run(platform, program('sleep', ['0.2'], { timeoutMs: 90 * 86_400_000 }));
    expect(exit).toMatchObject({ code: 0, interruptedBy: null });
  });

  it('starts an attempt once, however often it is asked', async () => {
    const spec = shell('od -An -N8 -tx8 /dev/urandom');
    const [first, second] = await Promise.all([run(platform, spec), run(platform, spec)]);
    await restart();
    const third = await run(platform, spec);
    expect(first.output).toMatch(/^ *\w{16}\n$/);
    expect([second.output, third.output]).toEqual([first.output, first.output]);
    expect((await run(platform, { ...spec, attempt: 2 })).output).not.toBe(first.output);
  });

  it('finds a running and an ended task again after a restart', async () => {
    const [running, ended] = [shell(waitForever), shell('sleep 0.1; echo done; exit 7')];
    const { startedAt } = await platform.start(running);
    await platform.start(ended);
    await restart();
    expect(await platform.attempts()).toEqual(expect.arrayContaining([running, ended].map(idOf)));

    const done = await platform.attach(idOf(ended), new Date());
    expect(await done.exited).toMatchObject({ code: 7 });
    expect(outputOf(done)).toBe('done\n');
    const task = await platform.attach(idOf(running), new Date());
    expect(task.startedAt).toEqual(startedAt);
    task.stop();
    expect(await task.exited).toMatchObject({ interruptedBy: 'stop' });
  });

  it('says when an attempt never started', async () => {
    expect(await platform.attach(idOf(shell('')), new Date())).toBe('never-started');
  });

  it('lists an attempt until it is forgotten', async () => {
    const spec = shell('echo hello');
    const { task } = await run(platform, spec);
    expect(await platform.attempts()).toEqual([idOf(spec)]);
    task.forget();
    await eventually(async () => expect(await platform.attempts()).toEqual([]));
    expect(await platform.leftovers()).toEqual([]);
  });
}
