import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type ExecutionResource, type LaunchRequest, MillraceClient } from '@millrace/client';
import { createTestDatabase } from './database.js';

/** Tests and benchmarks run from the project's root, after a build. */
export const COMMAND = resolve('dist/millrace.js');

/** The words that come before the command's own. */
export type Program = [string, ...string[]];

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A run of the built command, with all that it has printed so far. */
export class CommandRun {
  stdout = '';
  stderr = '';
  readonly child: ChildProcess;
  readonly finished: Promise<Finished>;

  constructor(
    args: string[],
    env: Record<string, string | undefined>,
    input = '',
    [program, ...leading]: Program = [process.execPath, COMMAND],
  ) {
    const foreign = Object.entries(process.env).filter(([name]) => !name.startsWith('MILLRACE_'));
    // A group of its own, so that a test can send it Ctrl-C as a terminal does.
    this.child = spawn(program, [...leading, ...args], {
      env: { ...Object.fromEntries(foreign), ...env },
      detached: true,
    });
    this.child.stdout?.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    this.child.stderr?.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));
    this.child.stdin?.on('error', () => undefined).end(input);
    this.finished = once(this.child, 'close').then(([code]) => ({
      code: code as number | null,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
  }

  /** Resolves to the match once the pattern is printed, and rejects if the command ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      const look = (): void => {
        const match = pattern.exec(this.stdout);
        if (match) resolve(match);
      };
      this.child.stdout?.on('data', look);
      look();
      void this.finished.then(() =>
        reject(new Error(`Ended without printing ${pattern}:\n${this.stdout}${this.stderr}`)),
      );
    });
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<Finished> {
    this.child.kill(signal);
    return this.finished;
  }
}

export interface TestServerOptions {
  args?: string[];
  env?: Record<string, string>;
  /** The default is a new database on the tests' shared PostgreSQL, which is quicker. */
  privateDatabase?: boolean;
}

/** `millrace up`, built and real, in a temporary folder. */
export class TestServer {
  readonly folder = mkdtempSync(join(tmpdir(), 'millrace-'));
  readonly dataDir = join(this.folder, 'data');
  url = '';
  token = '';
  client!: MillraceClient;
  process!: CommandRun;

  private constructor(
    private readonly options: TestServerOptions,
    readonly databaseUrl: string | undefined,
  ) {}

  static async start(options: TestServerOptions = {}): Promise<TestServer> {
    const server = new TestServer(
      options,
      options.privateDatabase ? undefined : await createTestDatabase(),
    );
    await server.up();
    return server;
  }

  /** Starts the server, on the port that it had before if it has run. */
  async up(): Promise<void> {
    const port = this.url ? new URL(this.url).port : '0';
    const env: NodeJS.ProcessEnv = {
      MILLRACE_DATA_DIR: this.dataDir,
      MILLRACE_DATABASE_URL: this.databaseUrl,
      ...this.options.env,
    };
    this.process = new CommandRun(['up', '--port', port, ...(this.options.args ?? [])], env);
    [, this.url = ''] = await this.process.printed(/ready at (\S+)/);
    this.token = env.MILLRACE_TOKEN ?? readFileSync(join(this.dataDir, 'token'), 'utf8').trim();
    this.client = new MillraceClient({ url: this.url, token: this.token });
  }

  /** Starts a command as a user of this data directory would. */
  spawn(args: string[], input?: string): CommandRun {
    return new CommandRun(args, { MILLRACE_DATA_DIR: this.dataDir }, input);
  }

  cli(...args: string[]): Promise<Finished> {
    return this.spawn(args).finished;
  }

  /** A raw request with the token. */
  fetch(
    path: string,
    init: RequestInit & { headers?: Record<string, string> } = {},
  ): Promise<Response> {
    return fetch(this.url + path, {
      ...init,
      headers: { Authorization: `Bearer ${this.token}`, ...init.headers },
    });
  }

  /** Writes an executable file in the temporary folder, and returns its path. */
  file(name: string, content: string): string {
    const path = join(this.folder, name);
    writeFileSync(path, content, { mode: 0o755 });
    return path;
  }

  /** Registers a shell script, or another program with `extension`, and defines a task of the same name. */
  async script(name: string, body: string, extension = 'sh'): Promise<void> {
    const path = this.file(
      `${name}.${extension}`,
      extension === 'sh' ? `#!/bin/sh\n${body}\n` : body,
    );
    await this.client.apps.register({ type: 'task', name, uri: pathToFileURL(path).href });
    await this.client.tasks.create({ name, definition: name });
  }

  /** Launches a task and waits for its end. */
  async run(request: LaunchRequest): Promise<ExecutionResource & { log: string }> {
    const { executionId } = await this.client.tasks.launch({ whenFull: 'queue', ...request });
    const execution = await this.client.executions.wait(executionId);
    return { ...execution, log: await this.client.executions.log(executionId) };
  }

  async stop(): Promise<void> {
    const { code, stderr } = await this.cli('down');
    if (code !== 0) throw new Error(`millrace down failed: ${stderr}`);
    rmSync(this.folder, { recursive: true, force: true });
  }
}
