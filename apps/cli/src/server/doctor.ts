import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { connectBroker } from '@millrace/broker';
import { describeError, SERVICE_NAMES } from '@millrace/contracts';
import { loadAdapter, LocalPlatform, stopLocalTasks } from '@millrace/platforms';
import { hasPrivatePostgres, privatePostgresUrl, programsFor } from '@millrace/private-postgres';
import type { Settings } from '@millrace/settings';
import {
  countExecutions,
  Database,
  inspectDatabase,
  listServiceProcesses,
  readVitals,
} from '@millrace/store';
import { filesOf } from '../data-directory.js';
import { table } from '../terminal/tables.js';

const BROKER_WAIT_MS = 15_000;
const LARGEST_SKEW_MS = 2000;
const LEAST_FREE_BYTES = 2 ** 30;

interface Finding {
  level: 'ok' | 'warning' | 'problem';
  text: string;
}

const ok = (text: string): Finding => ({ level: 'ok', text });
const warning = (text: string): Finding => ({ level: 'warning', text });
const problem = (text: string): Finding => ({ level: 'problem', text });

type Check = (subject: string, look: () => Finding | Promise<Finding>) => Promise<void>;

/** Exits with 1 if anything is a problem. */
export async function doctor(settings: Settings, programsDirectory: string): Promise<void> {
  const findings: (Finding & { subject: string })[] = [];
  const check: Check = async (subject, look) => {
    findings.push({
      subject,
      ...(await Promise.resolve()
        .then(look)
        .catch((error: unknown) => problem(describeError(error)))),
    });
  };
  await checkStore(settings, check);
  await check('Local platform', () => localPlatform(programsDirectory));
  for (const account of settings.platforms) {
    if (account.type === 'local') continue;
    await check(`Platform ${account.name}`, async () =>
      ok((await (await loadAdapter(account.type)).probe?.(account)) ?? 'Configured'),
    );
  }
  await check('Java', java);
  await check('Disk', () => disk(settings.dataDir));
  console.log(
    table(findings, {
      Check: ({ subject }) => subject,
      Result: ({ level }) => level,
      Finding: ({ text }) => text,
    }),
  );
  // A broker that is away is still being retried.
  process.exit(findings.some(({ level }) => level === 'problem') ? 1 : 0);
}

async function checkStore(settings: Settings, check: Check): Promise<void> {
  const { postgres } = filesOf(settings.dataDir);
  const url = settings.databaseUrl ?? privatePostgresUrl(postgres);
  if (!url) return check('Database', () => stoppedDatabase(postgres));
  await check('Database', async () => {
    const facts = await inspectDatabase(url);
    await check('Clock', () => clock(facts.clockSkewMs));
    if (facts.isSetUp) await checkInstallation(await Database.open(url), settings, check);
    if (!facts.isUtf8)
      return problem('Its encoding is not UTF-8.\nCreate a database with ENCODING UTF8.');
    if (!facts.isDurable)
      return problem(
        'A crash can lose launches that were accepted.\nTurn on fsync and synchronous_commit.',
      );
    if (facts.freeConnections < 20)
      return warning(
        `Only ${facts.freeConnections} more connections are allowed.\nRaise max_connections.`,
      );
    return facts.isSetUp
      ? ok(`PostgreSQL ${facts.version}`)
      : warning('It has no tables yet, so the broker was not checked.\nRun "millrace up" once.');
  });
}

function stoppedDatabase(directory: string): Finding {
  if (!programsFor(directory))
    return problem(
      'The PostgreSQL programs that it needs are missing.\nRun "millrace up --install-postgres".',
    );
  return problem(
    `The private database ${hasPrivatePostgres(directory) ? 'is not running' : 'has not been created'}.\nRun "millrace up", or check --data-dir.`,
  );
}

async function checkInstallation(
  database: Database,
  settings: Settings,
  check: Check,
): Promise<void> {
  await check('Broker', () => brokerRoundTrip(database, settings));
  await check('Services', async () => {
    const alive = (await listServiceProcesses(database.pool))
      .filter((each) => each.alive)
      .map(({ service }) => service);
    const missing = SERVICE_NAMES.filter((name) => !alive.includes(name));
    return missing.length === 0
      ? ok('All are running')
      : problem(
          `Not running: ${missing.join(', ')}.\nRun "millrace up", or "millrace serve" for each.`,
        );
  });
  await check('Events', async () => {
    const { outboxMessages, outboxLagSeconds } = await readVitals(database.pool);
    if (outboxLagSeconds < 30) return ok('None is held up');
    return problem(
      `${outboxMessages} have waited up to ${Math.round(outboxLagSeconds)} s for the broker.\nThe log of the services says why.`,
    );
  });
  await check('Executions', async () => {
    const lost = await countExecutions(database.pool, { states: ['lost'] });
    return lost === 0
      ? ok('None is lost')
      : warning(`${lost} lost.\nSee them with "millrace task execution list --state lost".`);
  });
}

function clock(skewMs: number): Finding {
  if (Math.abs(skewMs) < LARGEST_SKEW_MS) return ok("It agrees with the database's");
  return problem(
    `It is ${Math.round(Math.abs(skewMs) / 1000)} s ${skewMs > 0 ? 'ahead of' : 'behind'} the database's.\nRun a time service such as chrony on both machines.`,
  );
}

async function brokerRoundTrip(database: Database, { brokerUrl }: Settings): Promise<Finding> {
  let said = '';
  const roundTrip = async (): Promise<Finding> => {
    const broker = await connectBroker({
      url: brokerUrl,
      database,
      log: (message) => (said = message),
    });
    const [destination, body] = ['millrace-doctor', randomUUID()];
    let arrived = (): void => undefined;
    const arrival = new Promise<void>((resolve) => (arrived = resolve));
    await broker.subscribe(
      { destination },
      async (message) => void (String(message.body) === body && arrived()),
    );
    await broker.publish([{ destination, body }]);
    await arrival;
    await broker.close();
    return ok('A message made the round trip');
  };
  const silence = sleep(BROKER_WAIT_MS).then(() =>
    problem(`No message came back. ${said}\nCheck that it is running, and --broker-url.`),
  );
  return Promise.race([roundTrip(), silence]);
}

async function localPlatform(programsDirectory: string): Promise<Finding> {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-doctor-'));
  const platform = await LocalPlatform.open({
    directory,
    supervisorScript: join(programsDirectory, 'supervisor.js'),
  });
  try {
    const spec = {
      executionId: 1,
      attempt: 1,
      command: process.execPath,
      args: ['--version'],
      env: {},
      secrets: [],
    };
    const exit = await (
      await platform.start({ ...spec, timeoutMs: 60_000, stopGraceMs: 1000, outputLimit: 1024 })
    ).exited;
    if (exit.outcome !== 'exited') return problem(exit.reason);
    return exit.code === 0
      ? ok('A task ran')
      : problem(
          `A trial task ended with ${exit.signal ?? exit.code}.\nCheck this user's limits on memory and processes.`,
        );
  } finally {
    await platform.close();
    await stopLocalTasks(directory);
    rmSync(directory, { recursive: true, force: true });
  }
}

function java(): Promise<Finding> {
  return promisify(execFile)('java', ['-version']).then(
    ({ stderr }) => ok(/.*version.*/.exec(stderr)?.[0] ?? 'Found'),
    () => warning('There is no "java" on the PATH.\nInstall it if you run jars.'),
  );
}

function disk(dataDir: string): Finding {
  const { bavail, bsize } = statfsSync(existsSync(dataDir) ? dataDir : tmpdir());
  const free = `${((bavail * bsize) / 2 ** 30).toFixed(1)} GiB free`;
  return bavail * bsize >= LEAST_FREE_BYTES
    ? ok(free)
    : warning(`${free}.\nMake room, or set --retention-age.`);
}
