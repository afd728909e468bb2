import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLockDirectory } from '@millrace/processes';
import { findOnPath, run } from './programs.js';

const KAFKA_VERSION = '4.4.0';
const OLDEST_JAVA = 25;
const CONDA = ['micromamba', 'mamba', 'conda'];

export interface RabbitMqPrograms {
  server: string;
  /** The folder of `erl` and `epmd`. */
  erlangBin: string;
}

export interface KafkaPrograms {
  java: string;
  classPath: string;
}

/** Puts RabbitMQ into the user's cache folder, from conda-forge or else from Debian's packages. */
export function installRabbitMq(): Promise<RabbitMqPrograms> {
  return installOnce('rabbitmq', async (folder) => {
    if (!findOnPath(...CONDA) && findOnPath('apt-get')) return unpackDebianRabbitMq(folder);
    const prefix = await installWithConda(folder, ['rabbitmq-server']);
    const server = join(prefix, 'lib/rabbitmq/sbin/rabbitmq-server');
    return { server, erlangBin: join(prefix, 'bin') };
  });
}

/** Puts Kafka's jars into the user's cache folder, with Java and Maven if the machine lacks them. */
export function installKafka(): Promise<KafkaPrograms> {
  return installOnce(`kafka-${KAFKA_VERSION}`, async (folder) => {
    const { java, maven, env } = await javaTools(folder);
    await writeFile(join(folder, 'pom.xml'), KAFKA_POM);
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
    await run(maven, ['-B', '-q', goal, '-DoutputDirectory=libs'], { cwd: folder, env });
    return { java, classPath: join(folder, 'libs/*') };
  });
}

/** The machine's own `docker-compose`, or else conda-forge's. Reading a file needs no Docker engine. */
export async function installDockerCompose(): Promise<string> {
  return (
    findOnPath('docker-compose') ??
    installOnce('docker-compose', async (folder) =>
      join(await installWithConda(folder, ['docker-compose']), 'bin/docker-compose'),
    )
  );
}

export async function installPromtool(): Promise<string> {
  return (
    findOnPath('promtool') ??
    // conda-forge's Prometheus comes without it.
    installOnce('promtool', async (folder) =>
      join(await unpackDebian(folder, ['prometheus'], /^prometheus_/), 'usr/bin/promtool'),
    )
  );
}

/** Resolves to the folder of the control plane's programs, etcd and helm. */
export function installKubernetes(): Promise<string> {
  return installOnce('kubernetes', async (folder) =>
    join(await installWithConda(folder, ['kubernetes-server', 'etcd', 'kubernetes-helm']), 'bin'),
  );
}

// The second jar connects Kafka's logging, without which a broker that fails to start says nothing.
const KAFKA_POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>millrace</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>${KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>`;

export async function installOnce<T>(
  name: string,
  install: (folder: string) => Promise<T>,
): Promise<T> {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const home = join(cache, 'millrace/servers', name);
  let lock;
  while (!('release' in (lock = tryLockDirectory(home)))) await sleep(200);
  try {
    const receipt = join(home, 'installed.json');
    if (!existsSync(receipt)) {
      const folder = join(home, 'files');
      await rm(folder, { recursive: true, force: true });
      await mkdir(folder);
      await writeFile(receipt, JSON.stringify(await install(folder)));
    }
    return JSON.parse(await readFile(receipt, 'utf8')) as T;
  } finally {
    lock.release();
  }
}

export async function installWithConda(folder: string, packages: string[]): Promise<string> {
  const conda = findOnPath(...CONDA);
  if (!conda) {
    throw new Error(
      `Cannot install ${packages.join(' and ')}: put one of ${CONDA.join(', ')} on the PATH.`,
    );
  }
  const prefix = join(folder, 'conda');
  const channel = ['--override-channels', '-c', 'conda-forge'];
  await run(conda, ['create', '-q', '-y', '-p', prefix, ...channel, ...packages]);
  return prefix;
}

/**
 * Unpacks rather than installs, which needs no root and sets up no system service. Of the packages
 * and their dependencies it takes those whose files match, and returns the folder that stands for `/`.
 */
export async function unpackDebian(
  folder: string,
  packages: string[],
  wanted: RegExp,
): Promise<string> {
  const [apt, root] = [join(folder, 'apt'), join(folder, 'root')];
  const archives = join(apt, 'archives');
  for (const part of ['lists', 'archives'])
    await mkdir(join(apt, part, 'partial'), { recursive: true });
  await mkdir(root);
  const options = [`Dir::State::lists=${apt}/lists`, `Dir::Cache=${apt}`, 'Debug::NoLocking=1'];
  const aptGet = (...args: string[]): Promise<string> =>
    run('apt-get', ['-qy', ...options.flatMap((option) => ['-o', option]), ...args]);
  await aptGet('update');
  const download = ['install', '--download-only', '--no-install-recommends'];
  // With an empty list of installed packages, what the machine already has is fetched too.
  await aptGet('-o', 'Dir::State::status=/dev/null', ...download, ...packages);
  for (const file of await readdir(archives)) {
    if (file.endsWith('.deb') && wanted.test(file))
      await run('dpkg-deb', ['-x', join(archives, file), root]);
  }
  await rm(apt, { recursive: true });
  return root;
}

async function unpackDebianRabbitMq(folder: string): Promise<RabbitMqPrograms> {
  const root = await unpackDebian(folder, ['rabbitmq-server'], /^(erlang|rabbitmq)/);
  // Debian's start script knows only the place where the package would have been installed.
  const erlang = join(root, 'usr/lib/erlang');
  const script = join(erlang, 'bin/erl');
  const original = await readFile(script, 'utf8');
  await writeFile(script, original.replaceAll('ROOTDIR=/usr/lib/erlang', `ROOTDIR="${erlang}"`));
  const releases = join(root, 'usr/lib/rabbitmq/lib');
  const [release = ''] = await readdir(releases);
  return {
    server: join(releases, release, 'sbin/rabbitmq-server'),
    erlangBin: join(erlang, 'bin'),
  };
}

export async function javaTools(
  folder: string,
): Promise<{ java: string; maven: string; env: NodeJS.ProcessEnv }> {
  const [java, maven] = [findOnPath('java'), findOnPath('mvn')];
  if (java && maven) {
    const major = Number(/version "(\d+)/.exec(await run(java, ['-version']))?.[1]);
    if (major >= OLDEST_JAVA) return { java, maven, env: process.env };
  }
  const prefix = await installWithConda(folder, [`openjdk>=${OLDEST_JAVA}`, 'maven']);
  return {
    java: join(prefix, 'bin/java'),
    maven: join(prefix, 'bin/mvn'),
    env: { ...process.env, JAVA_HOME: join(prefix, 'lib/jvm') },
  };
}
