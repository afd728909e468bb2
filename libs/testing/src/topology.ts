import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MillraceClient } from '@millrace/client';
import { createTestDatabase } from './database.js';
import { CommandRun, type Finished, type Program } from './millrace.js';
import { freePorts } from './servers/index.js';

export interface TopologyOptions {
  /** The profile of docker-compose.yml whose services are run. */
  profile: 'rabbitmq' | 'kafka';
  /** Without one, they use the built-in broker. */
  brokerUrl?: string;
  /** The default is a new database on the tests' shared PostgreSQL. */
  databaseUrl?: string;
  /** Services to run twice. The second is named like `gateway-2`. */
  replicated?: string[];
  env?: Record<string, string>;
}

interface ComposeService {
  build?: string;
  profiles?: string[];
  command: string[];
  environment: Record<string, string>;
}

/** One service, with a data directory of its own as if it had a host of its own. */
export class ServiceProcess {
  url = '';
  process: CommandRun | undefined;
  /** Replaces the built command. */
  program: Program | undefined;

  constructor(
    private readonly command: string[],
    readonly env: NodeJS.ProcessEnv,
    readonly dataDir: string,
  ) {}

  async start(): Promise<void> {
    const env = { ...this.env, MILLRACE_DATA_DIR: this.dataDir };
    this.process = new CommandRun(this.command, env, '', this.program);
    [, this.url = ''] = await this.process.printed(/ready at (\S+)/);
  }

  async kill(signal?: NodeJS.Signals): Promise<Finished | undefined> {
    return this.process?.kill(signal);
  }

  async health(kind: 'liveness' | 'readiness'): Promise<number> {
    const response = await fetch(`${this.url}/management/health/${kind}`);
    await response.arrayBuffer();
    return response.status;
  }
}

/** The services of docker-compose.yml as plain processes on loopback, with a new database. */
export class Topology {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'millrace-')));
  readonly services = new Map<string, ServiceProcess>();
  readonly client: MillraceClient;
  private readonly token = randomBytes(16).toString('hex');

  private constructor(
    readonly url: string,
    readonly databaseUrl: string,
  ) {
    this.client = this.clientOf({ url });
  }

  /** Starts nothing yet, so that a test can choose the order. */
  static async plan(options: TopologyOptions): Promise<Topology> {
    const {
      profile,
      brokerUrl,
      databaseUrl = await createTestDatabase(),
      replicated,
      env,
    } = options;
    const { parse } = await import('yaml');
    const file = parse(readFileSync('docker-compose.yml', 'utf8'), { merge: true }) as {
      services: Record<string, ComposeService>;
    };
    const { port } = await freePorts('port');
    const topology = new Topology(`http://127.0.0.1:${port}`, databaseUrl);
    const local = {
      MILLRACE_DATABASE_URL: topology.databaseUrl,
      MILLRACE_BROKER_URL: brokerUrl,
      MILLRACE_URL: topology.url,
      MILLRACE_TOKEN: topology.token,
      MILLRACE_HEALTH_PORT: '0',
      ...env,
    };
    for (const [title, { build, profiles, command, environment }] of Object.entries(
      file.services,
    )) {
      if (!build || !profiles?.includes(profile)) continue;
      const name = title.replace(`-${profile}`, '');
      const given = Object.entries(environment).map(([key, value]) => [key, withDefaults(value)]);
      for (const copy of replicated?.includes(name) ? [name, `${name}-2`] : [name]) {
        const MILLRACE_PORT = String(copy === 'gateway' ? port : 0);
        const variables = { ...Object.fromEntries(given), ...local, MILLRACE_PORT };
        const dataDir = join(topology.folder, copy);
        topology.services.set(copy, new ServiceProcess(command, variables, dataDir));
      }
    }
    return topology;
  }

  service(name: string): ServiceProcess {
    const found = this.services.get(name);
    if (!found) throw new Error(`docker-compose.yml has no service ${name}.`);
    return found;
  }

  /** Starts these services together or, given none, all that have never run. */
  async start(...names: string[]): Promise<void> {
    const chosen =
      names.length > 0
        ? names.map((name) => this.service(name))
        : [...this.services.values()].filter((service) => !service.process);
    await Promise.all(chosen.map((service) => service.start()));
  }

  clientOf({ url }: { url: string }): MillraceClient {
    return new MillraceClient({ url, token: this.token });
  }

  /** Starts a command as a user on another host would. */
  spawn(...args: string[]): CommandRun {
    const env = { MILLRACE_URL: this.url, MILLRACE_TOKEN: this.token };
    return new CommandRun(args, { ...env, MILLRACE_DATA_DIR: join(this.folder, 'user') });
  }

  /** Ends every service, and the tasks and supervisors that outlive a launcher. */
  async stop(): Promise<void> {
    await Promise.all(
      [...this.services].map(async ([name, service]) => {
        await service.kill();
        if (name.startsWith('launcher') || name.startsWith('stream-runner'))
          await new CommandRun(['down', '--data-dir', service.dataDir], {}, '', service.program)
            .finished;
      }),
    );
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Compose's `${VARIABLE:-default}`, where no variable is set. */
function withDefaults(value: string): string {
  return value.replace(/\$\{\w+:-([^}]*)\}/g, '$1');
}
