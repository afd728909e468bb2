import { copyFileSync, createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { eventually, freePorts } from '@millrace/testing';
import { ZipFile } from 'yazl';
import {
  dataSourceArguments,
  javaAndMaven,
  SCDF_VERSIONS,
  scdfJar,
} from '../../e2e/fixtures/java-builds.js';
import { type Bench, inParallel, TRUE, WIDTH } from '../bench.js';
import { type Rest, restAt } from '../rest.js';
import { createDatabase, type Program, startProgram, temporaryFolder } from '../servers.js';
import { type Peer, type Runner, suspended } from './runner.js';

export const LOCAL_ACCOUNT = '--spring.cloud.dataflow.task.platform.local.accounts.default';

export interface ScdfOptions {
  /** Of the server's own JVM. */
  javaOptions?: string[];
  /** How it starts tasks. Unless set, a program that does nothing stands in for `java`. */
  taskSettings?: string[];
}

/** Spring Cloud Data Flow's server, with the task `nothing`. */
export class Scdf {
  readonly name = `SCDF ${SCDF_VERSIONS.server}`;
  program!: Program;

  private constructor(
    private readonly bench: Bench,
    readonly databaseUrl: string,
    readonly ask: Rest['ask'],
    private readonly plan: Parameters<typeof startProgram>[1],
  ) {}

  static async start(bench: Bench, options: ScdfOptions = {}): Promise<Scdf> {
    const {
      javaOptions = ['-XX:+UseParallelGC'],
      taskSettings = [`${LOCAL_ACCOUNT}.javaCmd=${TRUE}`],
    } = options;
    const [{ java }, jar] = await Promise.all([javaAndMaven(), scdfJar('server')]);
    const [databaseUrl, folder] = [await createDatabase(bench), temporaryFolder(bench)];
    const { port } = await freePorts('port');
    const command = [
      ...[java, ...javaOptions, '--add-opens=java.base/java.lang=ALL-UNNAMED', '-jar', jar],
      ...['--server.address=127.0.0.1', `--server.port=${port}`, '--maven.offline=true'],
      ...dataSourceArguments(databaseUrl),
      `--spring.datasource.hikari.maximum-pool-size=${2 * WIDTH}`,
      '--spring.datasource.hikari.minimum-idle=10',
      '--spring.cloud.dataflow.features.streams-enabled=false',
      '--spring.cloud.config.enabled=false',
      '--spring.cloud.kubernetes.enabled=false',
      '--logging.level.org.springframework.cloud.deployer=warn',
      `${LOCAL_ACCOUNT}.workingDirectoriesRoot=${folder}`,
      // It refuses what is over its limit, so the requests in flight set the width.
      `${LOCAL_ACCOUNT}.maximumConcurrentTasks=${5 * WIDTH}`,
      ...taskSettings,
    ];
    const { ask } = restAt(bench, { url: `http://127.0.0.1:${port}` });
    const scdf = new Scdf(bench, databaseUrl, ask, {
      command,
      folder,
      ready: /Added 'Local' platform/,
    });
    bench.settings[scdf.name] =
      `Local platform on PostgreSQL, ${javaOptions.join(' ')}, a pool of ${2 * WIDTH}, no streams, no authentication.`;
    await scdf.up();
    await scdf.define('nothing', await emptyJar(folder));
    return scdf;
  }

  async up(): Promise<void> {
    this.program = await startProgram(this.bench, this.plan);
    await eventually(() => this.ask('GET /tasks/platforms'));
  }

  async define(name: string, jar: string): Promise<void> {
    // It takes an app's version from the name of its file.
    const copy = join(this.plan.folder, `${name}-1.0.jar`);
    copyFileSync(jar, copy);
    await this.ask(`POST /apps/task/${name}`, { uri: pathToFileURL(copy).href });
    await this.ask('POST /tasks/definitions', { name, definition: name });
  }

  launch(name = 'nothing'): Promise<number> {
    return this.ask('POST /tasks/executions', { name });
  }

  asPeer(): Peer {
    return {
      name: this.name,
      awake: suspended([this.program.pid], () => this.ask('GET /tasks/platforms')),
    };
  }
}

/**
 * SCDF leaves it to a task to record its own end, and this task does nothing. So SCDF is timed only
 * until it has started the process, and for one launch until it has shown the execution once.
 * Its composed runner makes these same launches, and adds a JVM's start and its polling.
 */
export async function startScdfRunner(
  bench: Bench,
  note = 'no end recorded',
): Promise<Peer & Runner> {
  const scdf = await Scdf.start(bench);
  const launches = (width: number) => (count: number) =>
    inParallel(count, width, () => scdf.launch());
  const one = async (): Promise<unknown> =>
    scdf.ask(`GET /tasks/executions/${await scdf.launch()}`);
  await one();
  await inParallel(bench.sized(500), WIDTH, one);
  const many = launches(WIDTH);
  return {
    ...scdf.asPeer(),
    note,
    one,
    singly: many,
    inBulk: many,
    chain: launches(1),
    split: many,
  };
}

/** SCDF opens a task's jar at each launch, to look for its metadata. */
async function emptyJar(folder: string): Promise<string> {
  const [zip, path] = [new ZipFile(), join(folder, 'nothing.jar')];
  zip.addBuffer(Buffer.from('Manifest-Version: 1.0\n'), 'META-INF/MANIFEST.MF');
  zip.end();
  await pipeline(zip.outputStream, createWriteStream(path));
  return path;
}
