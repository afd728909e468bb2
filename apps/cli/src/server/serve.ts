import { mkdirSync, writeFileSync } from 'node:fs';
import {
  LAUNCHER_GROUP,
  MillraceError,
  TASK_LAUNCH_REQUESTS,
  type ServiceName,
} from '@millrace/contracts';
import { createLog } from '@millrace/observability';
import { throughOutages } from '@millrace/service';
import type { Settings } from '@millrace/settings';
import { Database } from '@millrace/store';
import { filesOf } from '../data-directory.js';
import { FrontDoor } from './front-door.js';
import { openResources } from './open-resources.js';
import { runServices } from './run-services.js';
import { stopRequested } from './shutdown.js';

export async function serve(
  service: ServiceName,
  settings: Settings,
  programsDirectory: string,
): Promise<void> {
  const { databaseUrl, dataDir, port, healthPort } = settings;
  if (!databaseUrl) {
    throw new MillraceError('NO_DATABASE', {
      kind: 'invalid',
      message: 'A service that runs alone needs the database that it shares with the others.',
      remedy: 'Give --database-url, or run everything in one process with "millrace up".',
    });
  }
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const isGateway = service === 'gateway';
  const door = await FrontDoor.open(
    settings,
    isGateway ? port : (healthPort ?? 0),
    isGateway ? '--port' : '--health-port',
  );
  if (isGateway) writeFileSync(filesOf(dataDir).url, door.url);

  const gatewayUrl = settings.url ?? (isGateway ? door.url : `http://127.0.0.1:${port}`);
  const log = createLog(settings.logFormat);
  // Services may start in any order, also before their database.
  const database = await throughOutages(log, () => Database.open(databaseUrl));
  const resources = await openResources({ settings, programsDirectory, database, gatewayUrl });
  // Requests then wait for the first launcher, whichever service starts first.
  await throughOutages(log, () =>
    resources.broker.declareGroup(TASK_LAUNCH_REQUESTS, LAUNCHER_GROUP),
  );
  const stopping = stopRequested();
  const services = await runServices([service], resources, door);
  console.log(`The ${service} is ready at ${door.url}`);
  await stopping;

  const running = await services.drain();
  door.close();
  await database.close();
  console.log(
    `The ${service} has stopped.${running > 0 ? ` Its tasks (${running}) go on, and it adopts them when it starts again.` : ''}`,
  );
  process.exit(0);
}
