import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { COMMAND, eventually, TestServer } from '@millrace/testing';
import { everythingStored, linesOf, listen, REPORTER, until } from './fixtures/observe.js';

const SECRET = 'c0rrect "horse" battery';

let server, listener;
beforeAll(async () => {
  server = await TestServer.start({
    args: ['--inherit-env', 'SHARED_*'],
    env: { MILLRACE_SECRET_DB: SECRET, SHARED_REGION: 'north', UNRELATED: 'private' },
  });
  listener = await listen(server.databaseUrl);
  await server.script('report', REPORTER, 'js');
});
afterAll(async () => {
  await listener.close();
  await server.stop();
});

const reported = async (request) =>
  JSON.parse((await server.run({ name: 'report', ...request })).log);

describe('what a task receives', () => {
  const awkward = [
    'two words',
    'a,b',
    `it's "quoted"`,
    'back\\slash\\',
    '{"a": [1, 2]}',
    '$(touch x) `id` ${HOME}',
    'žluťoučký 日本語 🙂',
    '',
    ' ',
    'line\nbreak',
    '--flag',
    '${secret:DB}',
  ];

  it('gets its arguments byte for byte, through REST and through the command', async () => {
    expect((await reported({ args: awkward })).args).toEqual(awkward);
    const { stdout } = await server.cli(
      'task',
      'launch',
      'report',
      '--wait',
      '--json',
      '--',
      ...awkward,
    );
    expect(
      JSON.parse(await server.client.executions.log(JSON.parse(stdout).executionId)).args,
    ).toEqual(awkward);
  });

  it('gets an argument of the largest size, and a larger one is refused before launch', async () => {
    await server.script('length', 'echo ${#1}');
    expect((await server.run({ name: 'length', args: ['x'.repeat(131_071)] })).log).toBe(
      '131071\n',
    );
    await expect(
      server.client.tasks.launch({ name: 'length', args: ['x'.repeat(131_072)] }),
    ).rejects.toThrow(/Argument 1 takes 131072 bytes/);
    await expect(server.client.tasks.launch({ name: 'length', args: ['a\0b'] })).rejects.toThrow(
      /NUL/,
    );
    expect((await server.client.executions.list({ name: 'length' })).total).toBe(1);
  });

  it("does not get an earlier launch's property, unless it is relaunched", async () => {
    const first = await server.run({
      name: 'report',
      args: ['x'],
      deploymentProps: { 'app.report.day': 'monday' },
    });
    expect(JSON.parse(first.log).args).toEqual(['--day=monday', 'x']);
    expect((await reported({})).args).toEqual([]);
    const { executionId } = await server.client.executions.relaunch(first.executionId);
    expect(
      JSON.parse(await server.client.executions.log(executionId, { follow: true })).args,
    ).toEqual(['--day=monday', 'x']);
  });

  it('inherits only the listed variables, and has a working directory of its own', async () => {
    const [first, second] = await Promise.all([reported({}), reported({})]);
    expect(first.env).toMatchObject({ SHARED_REGION: 'north', MILLRACE_URL: server.url });
    expect(Object.keys(first.env).filter((name) => /UNRELATED|SECRET|DATABASE/.test(name))).toEqual(
      [],
    );
    expect(first.cwd).not.toBe(second.cwd);
  });

  it('has a token that is good for its own execution while it runs, and for nothing else', async () => {
    const [saved, release] = [
      join(server.folder, 'task-token'),
      join(server.folder, 'token-release'),
    ];
    await server.script('tokened', `echo "$MILLRACE_TASK_TOKEN" > ${saved}; ${until(release)}`);
    const other = await server.run({ name: 'report' });
    const { executionId } = await server.client.tasks.launch({ name: 'tokened' });
    await eventually(() => expect(linesOf(saved)).toHaveLength(1));
    const status = async (path, method = 'GET') =>
      (
        await server.fetch(path, {
          method,
          headers: { Authorization: `Bearer ${linesOf(saved)[0]}` },
        })
      ).status;
    expect(await status(`/tasks/executions/${executionId}`)).toBe(200);
    expect(await status(`/tasks/executions/${other.executionId}`)).toBe(403);
    expect(await status(`/tasks/executions/${executionId},${other.executionId}`, 'POST')).toBe(403);
    expect(await status('/tasks/executions/launch?name=report', 'POST')).toBe(403);
    writeFileSync(release, '');
    await server.client.executions.wait(executionId);
    expect(await status(`/tasks/executions/${executionId}`)).toBe(401);
  });

  it('can use millrace/task for its properties, stop signal, exit message and outputs', async () => {
    await server.script(
      'typed',
      `import { currentTask } from '${pathToFileURL(join(COMMAND, '../task.js'))}';
       const task = currentTask();
       task.setOutput('seen', JSON.stringify([task.properties.day, task.args]));
       const alive = setInterval(() => {}, 1000);
       task.signal.onabort = () => { task.setExitMessage('wound down'); clearInterval(alive); };
       console.log('listening');`,
      'mjs',
    );
    const { executionId } = await server.client.tasks.launch({
      name: 'typed',
      args: ['x'],
      deploymentProps: { 'app.typed.day': 'monday' },
    });
    await eventually(async () =>
      expect(await server.client.executions.log(executionId)).toBe('listening\n'),
    );
    await server.client.executions.stop(executionId);
    expect(await server.client.executions.wait(executionId)).toMatchObject({
      state: 'stopped',
      exitMessage: 'wound down',
      outputs: { seen: '["monday",["x"]]' },
    });
  });
});

describe('secrets', () => {
  it('reach the task, and no command line, table, log, event or reply', async () => {
    const seen = join(server.folder, 'seen');
    mkdirSync(join(server.dataDir, 'secrets'));
    writeFileSync(join(server.dataDir, 'secrets/api'), 'fr0m-a-file\n');
    await server.script(
      'secretive',
      `printf '%s\\n' "$DB_LOGIN" "$API" "$*" > ${seen}
       echo "$DB_LOGIN $API $MILLRACE_PROPERTIES"
       echo "$API" > "$MILLRACE_EXIT_MESSAGE_FILE"; echo "leak=$DB_LOGIN" > "$MILLRACE_OUTPUTS_FILE"`,
    );
    const execution = await server.run({
      name: 'secretive',
      deploymentProps: {
        'app.secretive.db.login': 'me:${secret:DB}',
        'app.secretive.api': '${secret:api}',
        'app.secretive.day': 'monday',
      },
    });
    expect(linesOf(seen)).toEqual([`me:${SECRET}`, 'fr0m-a-file', '--day=monday']);
    expect(execution).toMatchObject({ exitMessage: '******', outputs: { leak: 'me:******' } });
    await eventually(() =>
      expect(listener.of(execution.executionId).at(-1).state).toBe('completed'),
    );
    const visible = [
      JSON.stringify([execution, listener.events]),
      await everythingStored(server.databaseUrl),
      server.process.stderr,
    ];
    expect(visible.join()).toContain('monday');
    expect(visible.join()).not.toMatch(/c0rrect|fr0m-a-file/);
  });

  it('fail the execution by name when they are not set', async () => {
    expect(
      await server.run({
        name: 'report',
        deploymentProps: { 'app.report.key': '${secret:ABSENT}' },
      }),
    ).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('MILLRACE_SECRET_ABSENT'),
    });
  });

  it('written in clear go only into the environment, and are masked in replies', async () => {
    const execution = await server.run({
      name: 'report',
      args: ['--password=two'],
      deploymentProps: { 'app.report.db.password': 'one' },
    });
    expect(JSON.parse(execution.log)).toMatchObject({
      args: ['--password=two'],
      env: { DB_PASSWORD: 'one' },
    });
    expect(execution).toMatchObject({
      arguments: ['--password=******'],
      appProperties: { 'db.password': '******' },
    });
  });
});
