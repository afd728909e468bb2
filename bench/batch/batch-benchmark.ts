import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { startPrivatePostgres, stopPrivatePostgres } from '@millrace/private-postgres';
import { Database } from '@millrace/store';
import { query } from '@millrace/testing';
import { measure, type Measurement } from './measure.js';
import { ORDER_COLUMNS, requireRows, writeOrders } from './orders.js';

export interface BatchBenchmarkOptions {
  /** A PostgreSQL server on which the benchmark may create databases. A temporary one unless set. */
  serverUrl?: string | undefined;
  /** Chunks of 10 get a tenth of these. */
  rows: number;
  rounds: number;
  /** False leaves out Spring Batch, which needs Java and Maven. */
  spring: boolean;
  onResult: (result: ScenarioResult) => void;
  /** More work for the database that has the tables `source_orders` and `orders`. */
  afterwards(target: string): Promise<void>;
}

export interface Run extends Measurement {
  /** The step alone, as the job recorded it, which leaves out the start of Node or the JVM. */
  stepSeconds?: number | undefined;
}

export interface ScenarioResult {
  name: string;
  rows: number;
  /** By contender, Millrace first. They take turns, so that they meet the same machine. */
  runs: Record<string, Run[]>;
}

interface Scenario {
  name: string;
  from: string;
  to: string;
  chunkSize: number;
  rows: number;
}

interface Contender {
  name: string;
  /** Undefined if it cannot take part. */
  command(scenario: Scenario): string[] | undefined;
  stepSeconds?(): Promise<number>;
}

const HERE = resolve('bench/batch');

/** Run it from the repository's root, after a build. */
export async function benchmarkBatch(options: BatchBenchmarkOptions): Promise<void> {
  if (options.serverUrl) return benchmarkOn(options.serverUrl, options);
  const directory = await mkdtemp(join(tmpdir(), 'millrace-bench-postgres-'));
  try {
    const { url } = await startPrivatePostgres({ directory, install: 'ask', log: () => undefined });
    return await benchmarkOn(url, options);
  } finally {
    await stopPrivatePostgres(directory);
    await rm(directory, { recursive: true });
  }
}

async function benchmarkOn(serverUrl: string, options: BatchBenchmarkOptions): Promise<void> {
  const spring = options.spring && (await isInstalled('mvn', 'Spring Batch'));
  if (spring) await measure(['mvn', '-q', '-B', '-f', join(HERE, 'spring/pom.xml'), 'package']);
  const folder = await mkdtemp(join(tmpdir(), 'millrace-bench-'));
  const [store = '', target = ''] = ['store', 'target'].map((name) => {
    const url = new URL(serverUrl);
    url.pathname = `bench_${name}_${randomBytes(4).toString('hex')}`;
    return url.href;
  });
  const nameOf = (url: string): string => new URL(url).pathname.slice(1);
  try {
    for (const url of [store, target]) await query(serverUrl, `CREATE DATABASE ${nameOf(url)}`);
    await (await Database.open(store)).close();
    const contenders = [
      millrace(store, target),
      ...(spring ? [springBatch(target)] : []),
      psql(target),
    ];
    await runScenarios(options, contenders, { folder, store, target });
    await options.afterwards(target);
  } finally {
    await rm(folder, { recursive: true });
    for (const url of [store, target]) {
      await query(serverUrl, `DROP DATABASE IF EXISTS ${nameOf(url)} WITH (FORCE)`);
    }
  }
}

async function runScenarios(
  { rows, rounds, onResult }: BatchBenchmarkOptions,
  contenders: Contender[],
  { folder, store, target }: { folder: string; store: string; target: string },
): Promise<void> {
  const [input = '', small = '', output = ''] = ['in', 'small', 'out'].map((n) =>
    join(folder, `${n}.csv`),
  );
  const tenth = Math.ceil(rows / 10);
  await Promise.all([writeOrders(input, rows), writeOrders(small, tenth)]);
  await query(
    target,
    `CREATE TABLE orders (${ORDER_COLUMNS}); CREATE TABLE source_orders (LIKE orders)`,
  );
  await measure(copyCommand(target, 'source_orders', input));
  await query(target, 'ALTER TABLE source_orders ADD PRIMARY KEY (id)');
  await query(target, 'VACUUM ANALYZE source_orders');

  const env = { MILLRACE_BATCH_DATABASE_URL: store };
  for (const scenario of [
    { name: 'file to database', from: input, to: 'table', chunkSize: 1000, rows },
    { name: 'file to file', from: input, to: output, chunkSize: 1000, rows },
    { name: 'database to file', from: 'table', to: output, chunkSize: 1000, rows },
    {
      name: 'file to database, chunks of 10',
      from: small,
      to: 'table',
      chunkSize: 10,
      rows: tenth,
    },
  ]) {
    const runs: ScenarioResult['runs'] = {};
    for (let round = 0; round < rounds; round++) {
      for (const contender of contenders) {
        const command = contender.command(scenario);
        if (!command) continue;
        await Promise.all([
          rm(output, { force: true }),
          query(target, 'TRUNCATE orders; CHECKPOINT'),
        ]);
        const measured = await measure(command, env);
        await requireRows(contender.name, scenario.rows, scenario.to, target);
        (runs[contender.name] ??= []).push({
          ...measured,
          stepSeconds: await contender.stepSeconds?.(),
        });
      }
    }
    onResult({ name: scenario.name, rows: scenario.rows, runs });
  }
  const runs = { Millrace: [] as Run[], 'bare Node': [] as Run[] };
  for (let round = 0; round < 5 * rounds; round++) {
    runs.Millrace.push(await measure([process.execPath, join(HERE, 'empty-job.mjs')], env));
    runs['bare Node'].push(await measure([process.execPath, '-e', '']));
  }
  onResult({ name: 'empty job', rows: 0, runs });
}

async function isInstalled(program: string, peer: string): Promise<boolean> {
  const found = await measure([program, '--version']).then(Boolean, () => false);
  if (!found) console.log(`${peer} is left out, because "${program} --version" does not run here.`);
  return found;
}

function jobArguments({ from, to, chunkSize }: Scenario): string[] {
  return [`--from=${from}`, `--to=${to}`, `--chunk-size=${chunkSize}`];
}

async function lastStepSeconds(url: string, table: string): Promise<number> {
  const [step] = await query(
    url,
    `SELECT extract(epoch FROM end_time - start_time) AS seconds FROM ${table}
     ORDER BY step_execution_id DESC LIMIT 1`,
  );
  return Number(step?.seconds);
}

function millrace(store: string, target: string): Contender {
  const job = [process.execPath, join(HERE, 'orders-job.mjs'), `--url=${target}`];
  return {
    name: 'Millrace',
    command: (scenario) => [...job, ...jobArguments(scenario)],
    stepSeconds: () => lastStepSeconds(store, 'native_batch_step_execution'),
  };
}

function springBatch(target: string): Contender {
  const { host, pathname, username, password } = new URL(target);
  const job = [
    ...['java', '-XX:+UseParallelGC', '-Xmx512m', '-jar', join(HERE, 'spring/target/orders.jar')],
    `--spring.datasource.url=jdbc:postgresql://${host}${pathname}`,
    `--spring.datasource.username=${decodeURIComponent(username)}`,
    `--spring.datasource.password=${decodeURIComponent(password)}`,
  ];
  return {
    name: 'Spring Batch',
    command: (scenario) => [...job, ...jobArguments(scenario)],
    stepSeconds: () => lastStepSeconds(target, 'batch_step_execution'),
  };
}

/** The floor: one transaction, no processor and no checkpoints. */
function psql(target: string): Contender {
  return {
    name: 'psql \\copy',
    command: ({ from, to, chunkSize }) =>
      to === 'table' && chunkSize === 1000 ? copyCommand(target, 'orders', from) : undefined,
  };
}

function copyCommand(url: string, table: string, file: string): string[] {
  return ['psql', '-Xq', url, '-c', `\\copy ${table} FROM '${file}' (FORMAT csv, HEADER)`];
}
