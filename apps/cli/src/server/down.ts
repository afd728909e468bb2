import { launcherDirectories, stopTasksIn } from '@millrace/launcher';
import { stopPrivatePostgres } from '@millrace/private-postgres';
import { lockHolder, signalProcess, whenGone } from '@millrace/processes';
import { runnerDirectories, stopStreamAppsIn } from '@millrace/stream-runner';
import { filesOf } from '../data-directory.js';

export async function down(dataDir: string): Promise<void> {
  // The server goes first, or it would fill each slot that a stopped task frees.
  const servers = [dataDir, ...launcherDirectories(dataDir), ...runnerDirectories(dataDir)].flatMap(
    (directory) => lockHolder(directory) ?? [],
  );
  for (const server of servers) signalProcess(server, 'SIGTERM');
  await Promise.all(servers.map((server) => whenGone(server)));
  const [tasks, streamApps] = await Promise.all([stopTasksIn(dataDir), stopStreamAppsIn(dataDir)]);
  const database = await stopPrivatePostgres(filesOf(dataDir).postgres);

  const stopped = [
    servers.length > 0 && 'the server',
    tasks > 0 && `${tasks} running task${tasks === 1 ? '' : 's'}`,
    streamApps > 0 && `${streamApps} stream app${streamApps === 1 ? '' : 's'}`,
    database && 'the database',
  ];
  const list = new Intl.ListFormat('en').format(stopped.filter((each) => each !== false));
  console.log(list ? `Stopped ${list}.` : `Nothing was running in ${dataDir}.`);
}
