import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND, CommandRun, eventually, TestServer } from '@millrace/testing';

let server;
beforeAll(async () => {
  server = await TestServer.start();
  await server.script('echo', 'printf "[%s]" "$@"');
  await server.client.tasks.create({ name: 'clock', definition: 'timestamp' });
});
afterAll(() => server.stop());

describe('a command file', () => {
  it('runs with comments, quotes and continued lines, as Windows saves it', async () => {
    const lines = [
      '\uFEFF// One kind of comment',
      "# and another, which isn't read",
      '',
      `task create quoted --definition "echo --text='a b'" \\`,
      '  --description "Said \\"hi\\""',
      'task launch quoted --follow -- c\\ d',
    ];
    const file = server.file('commands', lines.join('\r\n'));
    const { code, stdout } = await server.cli('shell', `--spring.shell.commandFile=${file}`);
    expect({ code, stdout }).toEqual({
      code: 0,
      stdout: expect.stringContaining('[--text=a b][c d]'),
    });
    expect((await server.client.tasks.get('quoted')).description).toBe('Said "hi"');
  });

  it('stops at the first failure, and names its line', async () => {
    const input = '\ntask launch missing\ntask create later --definition echo\n';
    expect(await server.spawn(['shell'], input).finished).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/named missing[^]*Stopped at line 2/),
    });
    await expect(server.client.tasks.get('later')).rejects.toThrow(/Could not find/);
  });

  it('runs nothing if a quote is not closed', async () => {
    const file = server.file('open', 'task create early --definition echo\ntask launch "early');
    expect((await server.cli('shell', file)).stderr).toMatch(/line 2: a " is not closed/);
    await expect(server.client.tasks.get('early')).rejects.toThrow(/Could not find/);
  });

  it('refuses to run itself', async () => {
    const file = server.file('loop', `script --file ${join(server.folder, 'loop')}`);
    expect((await server.cli('shell', file)).stderr).toMatch(/runs itself/);
  });

  it('chooses its server with "dataflow config server"', async () => {
    const elsewhere = (password) =>
      new CommandRun(
        ['shell'],
        { MILLRACE_DATA_DIR: join(server.folder, 'none') },
        `dataflow config server --uri ${server.url}/ --username me --password ${password}\ntask list`,
      ).finished;
    expect((await elsewhere(server.token)).stdout).toMatch(/Successfully targeted[^]*clock/);
    expect(await elsewhere('wrong')).toMatchObject({ code: 1, stdout: '' });
  });
});

it('completes commands, names and options at the prompt, and remembers what holds no secret', async () => {
  // Pipes that claim to be a terminal, since Node cannot open one.
  const terminal = server.file(
    'terminal.cjs',
    'process.stdin.isTTY = process.stdout.isTTY = !process.send',
  );
  const shell = spawn(process.execPath, ['-r', terminal, COMMAND, 'shell'], {
    env: { MILLRACE_DATA_DIR: server.dataDir },
  });
  let screen = '';
  shell.stdout.on('data', (text) => (screen += text));
  async function type(keys, shown) {
    screen = '';
    for (const key of keys.split(/(\t)/).filter(Boolean)) {
      // Readline takes a tab within other text for pasted text.
      shell.stdin.write(key);
      if (!/\p{Cc}/u.test(key)) await eventually(() => expect(screen).toContain(key));
    }
    await eventually(() => expect(screen).toMatch(shown));
  }
  try {
    await eventually(() => expect(screen).toContain('millrace:>'));
    await type('task lau\t', /task launch /);
    await type('clo\t', /clock /);
    await type('--properties app\t', /app\.timestamp\.format=/);
    await type('\x03', /millrace:>/);
    await type('task create new --definition "timestamp --f\t', /--format=/);
    await type('yyyy"\r', /Created new task 'new'[^]*millrace:>/);
    await type('task create hidden --definition "echo --password=x"\r', /Created[^]*millrace:>/);
    shell.stdin.write('exit\r');
    await once(shell, 'exit');
  } finally {
    shell.kill();
  }
  expect(readFileSync(join(server.dataDir, 'shell-history'), 'utf8').split('\n')).toEqual([
    'exit',
    'task create new --definition "timestamp --format=yyyy"',
  ]);
});
