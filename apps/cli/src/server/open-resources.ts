import { readdirSync } from 'node:fs';
import { Artifacts } from '@millrace/artifacts';
import { connectBroker } from '@millrace/broker';
import type { Log, Resources } from '@millrace/service';
import type { Settings } from '@millrace/settings';
import {
  Database,
  declareBuiltInApps,
  openInstallation,
  openScratchDatabase,
} from '@millrace/store';
import { filesOf } from '../data-directory.js';
import { packageVersion } from '../version.js';

const METADATA = '.metadata.json';

export const log: Log = (message) => console.error(`${new Date().toISOString()} ${message}`);

export interface Surroundings {
  settings: Settings;
  programsDirectory: string;
  databaseUrl: string;
  gatewayUrl: string;
}

export async function openResources({
  settings,
  programsDirectory,
  databaseUrl,
  gatewayUrl,
}: Surroundings): Promise<Resources> {
  const database = await Database.open(databaseUrl);
  const builtInApps = readdirSync(programsDirectory)
    .filter((file) => file.endsWith(METADATA))
    .map((file) => file.slice(0, -METADATA.length));
  const [installation, broker] = await Promise.all([
    openInstallation(database, settings.taskDatabaseUrl),
    connectBroker({ url: settings.brokerUrl, database, log }),
    declareBuiltInApps(database.pool, builtInApps),
  ]);
  const { taskDatabaseUrl } = installation;
  return {
    settings,
    database,
    broker,
    installation,
    log,
    programsDirectory,
    gatewayUrl,
    version: packageVersion(programsDirectory),
    artifacts: new Artifacts({
      cacheDirectory: filesOf(settings.dataDir).cache,
      builtInDirectory: programsDirectory,
      maven: settings.maven,
    }),
    scratchDatabaseUrl:
      settings.databaseUrl || !taskDatabaseUrl
        ? null
        : await openScratchDatabase(database, taskDatabaseUrl),
  };
}
