import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { COMMAND, createTestDatabase, freePorts, TestServer } from '@millrace/testing';

/** What to do with each example of a page, by words that only it has, or why it cannot be run. */
export type Tour = Record<
  string,
  ((code: string, reader: Reader) => unknown) | { cannotRun: string }
>;

/** Someone who follows the manual: a home folder, the package installed, and a server. */
export class Reader {
  readonly home = mkdtempSync(join(tmpdir(), 'millrace-reader-'));
  server!: TestServer;
  /** A database of the reader's own, for examples that load or query data. */
  shop = '';
  smtpPort = 0;

  async start() {
    this.smtpPort = (await freePorts('smtp')).smtp;
    this.shop = await createTestDatabase();
    this.server = await TestServer.start({
      privateDatabase: true,
      // The examples' Maven coordinates are made up, and no repository is to be asked for them.
      args: ['--maven.offline=true', `--maven.local-repository=${this.path('repository')}`],
      env: {
        MILLRACE_SMTP_URL: `smtp://127.0.0.1:${this.smtpPort}`,
        MILLRACE_MAIL_FROM: 'millrace@example.com',
        MILLRACE_SECRET_WAREHOUSE: 'hush',
        MILLRACE_SECRET_HOOK_KEY: 'hook-key',
        MILLRACE_SECRET_SHOP: new URL(this.shop).password || 'unused',
      },
    });
    this.write('package.json', '{ "type": "module" }');
    this.link('.millrace', this.server.dataDir);
    this.link('bin/millrace', COMMAND);
    this.link('dist', resolve('dist'));
    this.link('node_modules/millrace', resolve('.'));
    return this;
  }

  get client() {
    return this.server.client;
  }

  path(name: string) {
    return join(this.home, name);
  }

  write(name: string, content: string) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content, { mode: 0o755 });
    return this.path(name);
  }

  /** Registers a program, by default one that prints its arguments. */
  async app(name: string, file = this.script(name, 'echo "$@"')) {
    await this.client.apps.register({ type: 'task', name, uri: `file://${file}` });
  }

  async task(name: string, file?: string) {
    await this.app(name, file);
    await this.client.tasks.create({ name, definition: name });
  }

  script(name: string, body: string) {
    return this.write(`${name}.sh`, `#!/bin/sh\n${body}\n`);
  }

  /** Starts commands in bash, in a process group of their own. The first to fail ends them. */
  begin(commands: string, env = {}) {
    const foreign = Object.entries(process.env).filter(([name]) => !name.startsWith('MILLRACE_'));
    const child = spawn('bash', ['-e', '-O', 'expand_aliases', '-c', commands], {
      cwd: this.home,
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
      env: {
        ...Object.fromEntries(foreign),
        HOME: this.home,
        PATH: `${this.path('bin')}:${process.env.PATH}`,
        ...env,
      },
    });
    const run = {
      output: '',
      ended: once(child, 'close'),
      async interrupt() {
        if (child.exitCode === null) process.kill(-child.pid, 'SIGINT');
        await run.ended;
      },
    };
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (text) => (run.output += text));
    return run;
  }

  /** What the commands print. They must succeed. */
  async shell(commands: string, env = {}) {
    const run = this.begin(commands, env);
    const [code] = await run.ended;
    if (code !== 0) throw new Error(`Exit code ${code} from:\n${commands}\n${run.output}`);
    return run.output;
  }

  /** The latest execution of a task, once it has ended. */
  async resultOf(name: string) {
    const [{ executionId }] = (await this.client.executions.list({ name })).items;
    const execution = await this.client.executions.wait(executionId);
    return { ...execution, log: await this.client.executions.log(executionId) };
  }

  /** Pages use the same names, so each begins with none of the others' definitions. */
  async forgetDefinitions() {
    const manifest = { apps: [], tasks: [], schedules: [], subscriptions: [], streams: [] };
    const { problems } = await this.client.manifests.apply(manifest, { prune: true });
    expect(problems).toEqual([]);
  }

  async stop() {
    await this.server.stop();
    rmSync(this.home, { recursive: true });
  }

  private link(name: string, target: string) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    symlinkSync(target, this.path(name));
  }
}
