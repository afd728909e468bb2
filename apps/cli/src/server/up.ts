import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { MillraceClient } from '@millrace/client';
import { describeError, SERVICE_NAMES } from '@millrace/contracts';
import { stopPrivatePostgres } from '@millrace/private-postgres';
import { lockDirectory } from '@millrace/processes';
import { ensureToken, type Settings } from '@millrace/settings';
import { filesOf } from '../data-directory.js';
import { nodeFetch } from '../node-fetch.js';
import { runExample } from './example.js';
import { FrontDoor } from './front-door.js';
import { privateDatabase } from './private-database.js';
import { stopRequested } from './shutdown.js';

export async function up(
  settings: Settings,
  { programsDirectory, example }: { programsDirectory: string; example: boolean },
): Promise<void> {
  const { dataDir } = settings;
  const files = filesOf(dataDir);
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const unlock = lockDirectory(dataDir);
  const door = await FrontDoor.open(settings, settings.port, '--port');
  const token = settings.auth ? (settings.token ?? ensureToken(dataDir)) : undefined;
  writeFileSync(files.url, door.url);

  // The services load while the database starts.
  const [databaseUrl, { Database }, { openResources }, { runServices }] = await Promise.all([
    settings.databaseUrl ?? privateDatabase(settings),
    import('@millrace/store'),
    import('./open-resources.js'),
    import('./run-services.js'),
  ]);
  const resources = await openResources({
    settings,
    programsDirectory,
    database: await Database.open(databaseUrl),
    gatewayUrl: settings.url ?? door.url,
  });
  // A batch job that is run by hand on this machine finds its databases here.
  leaveUrl(files.batchDatabaseUrl, resources.installation.taskDatabaseUrl);
  leaveUrl(files.scratchDatabaseUrl, resources.scratchDatabaseUrl);
  const stopping = stopRequested();
  const services = await runServices(SERVICE_NAMES, resources, door);

  const ready = `Millrace is ready at ${door.url} (data in ${dataDir}). Press Ctrl-C to stop.`;
  const place = { dataDir, hasScratchDatabase: resources.scratchDatabaseUrl !== null };
  const shown = example ? runExample(door.url, token, place) : Promise.resolve();
  void shown
    .catch((error: unknown) => console.error(`The example did not run: ${describeError(error)}`))
    .then(() => dashboardLine(door.url, token))
    .then((dashboard) => console.log(`${dashboard}\n${ready}`));
  await stopping;

  const running = await services.drain();
  door.close();
  const isPrivate = !settings.databaseUrl;
  const keepsDatabase = isPrivate && (running > 0 || (await resources.database.hasOtherClients()));
  await resources.database.close();
  if (isPrivate && !keepsDatabase) await stopPrivatePostgres(files.postgres);
  unlock();
  console.log(farewell(running, keepsDatabase));
  process.exit(0);
}

function dashboardLine(url: string, token: string | undefined): Promise<string> {
  return new MillraceClient({ url, token, fetch: nodeFetch }).dashboard.loginLink().then(
    (link) => `Dashboard: ${link}${token ? ' (logs in once, within an hour)' : ''}`,
    (error: unknown) => `Dashboard: ${url}/dashboard/ (no login link: ${describeError(error)})`,
  );
}

function leaveUrl(file: string, url: string | null): void {
  if (url) writeFileSync(file, url, { mode: 0o600 });
  else rmSync(file, { force: true });
}

function farewell(running: number, keepsDatabase: boolean): string {
  if (running === 0 && !keepsDatabase) return 'Millrace has stopped.';
  const tasks = running === 1 ? '1 task is still running' : `${running} tasks are still running`;
  const left =
    running === 0
      ? 'The database is still running, as other programs use it'
      : keepsDatabase
        ? `${tasks}, and so is the database`
        : tasks;
  return `Millrace has stopped. ${left}.\n"millrace up" carries on and records the results; "millrace down" stops everything.`;
}
