import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { eventually } from '@millrace/testing';

const folder = mkdtempSync(join(tmpdir(), 'millrace-package-'));
const source = join(folder, 'source');
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(MILLRACE|npm)_/.test(name)),
);

async function run(cwd, command, ...args) {
  const options = { cwd, env: { ...env, MILLRACE_DATA_DIR: join(cwd, 'data') } };
  return (
    await promisify(execFile)(command, args, options).catch((error) =>
      Promise.reject(new Error(error.message + error.stdout)),
    )
  ).stdout;
}

// A copy, because packing builds anew and the other suites are running what was built.
beforeAll(async () => {
  const files = (
    await run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')
  ).split('\0');
  for (const file of files.filter(existsSync)) cpSync(file, join(source, file));
  await run(source, 'git', 'init');
  await run(source, 'git', 'add', '.');
  await run(
    source,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    'commit',
    '-m',
    'Copy',
  );
  symlinkSync(resolve('node_modules'), join(source, 'node_modules'));
});
afterAll(() => rmSync(folder, { recursive: true }));

const USER_TASK = `
import { MillraceClient } from 'millrace/client';
import { currentTask } from 'millrace/task';
import * as batch from 'millrace/batch';
import * as stream from 'millrace/stream';

const task = currentTask();
const own = await new MillraceClient().executions.get(task.executionId ?? 0);
// @ts-expect-error Shows that the package's types were found.
const wrong: number = own.taskName;
console.log(wrong, task.properties.day, typeof batch, typeof stream);
`;

it.each([
  [
    'tarball',
    async () =>
      join(source, (await run(source, 'npm', 'pack', '--silent')).trim().split('\n').at(-1)),
  ],
  ['git URL', async () => `git+file://${source}`],
])(
  'works outside the checkout, with its types, installed from a %s',
  async (kind, specifier) => {
    const project = join(folder, kind);
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{"type":"module"}');
    await run(project, 'npm', 'install', await specifier());
    writeFileSync(join(project, 'mine.ts'), USER_TASK);
    await run(
      project,
      resolve('node_modules/.bin/tsc'),
      '--strict',
      '--module',
      'nodenext',
      '--typeRoots',
      resolve('node_modules/@types'),
      '--types',
      'node',
      'mine.ts',
    );

    const millrace = (...args) =>
      run(project, join(project, 'node_modules/.bin/millrace'), ...args);
    const server = millrace('up', '--port', '0', '--install-postgres');
    try {
      await Promise.race([
        server,
        eventually(() => millrace('app', 'register', 'mine', '--uri', 'mine.js')),
      ]);
      await millrace('task', 'create', 'monday', '--definition', 'mine --day=monday');
      expect(await millrace('task', 'launch', 'monday', '--follow')).toMatch(
        /monday monday object object\n.*completed/,
      );
    } finally {
      await millrace('down');
      await server;
    }
  },
  400_000,
);
