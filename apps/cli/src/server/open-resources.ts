import { readdirSync } from 'node:fs';
import { Artifacts } from '@millrace/artifacts';
import { connectBroker } from '@millrace/broker';
import type { AppType, AppVersion } from '@millrace/contracts';
import { createLog } from '@millrace/observability';
import { type Resources, throughOutages } from '@millrace/service';
import type { Settings } from '@millrace/settings';
import {
  type Database,
  declareBuiltInApps,
  openInstallation,
  openScratchDatabase,
} from '@millrace/store';
import { filesOf } from '../data-directory.js';
import { packageVersion } from '../version.js';

export interface Surroundings {
  settings: Settings;
  programsDirectory: string;
  database: Database;
  gatewayUrl: string;
}

export async function openResources({
  settings,
  programsDirectory,
  database,
  gatewayUrl,
}: Surroundings): Promise<Resources> {
  const log = createLog(settings.logFormat);
  const builtIn = builtInApps(programsDirectory);
  const [installation, broker] = await Promise.all([
    throughOutages(log, () => openInstallation(database, settings.taskDatabaseUrl)),
    connectBroker({ url: settings.brokerUrl, database, log }),
    throughOutages(log, () => declareBuiltInApps(database.pool, builtIn)),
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
      registries: settings.registries,
    }),
    scratchDatabaseUrl:
      settings.databaseUrl || !taskDatabaseUrl
        ? null
        : await openScratchDatabase(database, taskDatabaseUrl),
  };
}

/** Each `[<type>.]<name>.metadata.json` among the programs declares one. Without a type it is a task. */
function builtInApps(programsDirectory: string): Pick<AppVersion, 'type' | 'name' | 'uri'>[] {
  return readdirSync(programsDirectory).flatMap((file) => {
    const [, id, type = 'task', name] = /^((?:(\w+)\.)?([\w-]+))\.metadata\.json$/.exec(file) ?? [];
    return name ? [{ type: type as AppType, name, uri: `builtin:${id}` }] : [];
  });
}
