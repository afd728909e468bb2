import { launcherDirectories, stopTasksIn } from '@millrace/launcher';
import { stopPrivatePostgres } from '@millrace/private-postgres';
import { lockHolder, signalProcess, whenGone } from '@millrace/processes';
import { filesOf } from '../data-directory.js';

export async function down(dataDir: string): Promise<void> {
  // The server goes first, or it would fill each slot that a stopped task frees.
  const servers = [dataDir, ...launcherDirectories(dataDir)].flatMap(
    (directory) => lockHolder(directory) ?? [],
  );
  for (const server of servers) signalProcess(server, 'SIGTERM');
  await Promise.all(servers.map((server) => whenGone(server)));
  const tasks = await stopTasksIn(dataDir);
  const database = await stopPrivatePostgres(filesOf(dataDir).postgres);

  const stopped = [
    servers.length > 0 && 'the server',
    tasks > 0 && `${tasks} running task${tasks === 1 ? '' : 's'}`,
    database && 'the database',
  ];
  const list = new Intl.ListFormat('en').format(stopped.filter((each) => each !== false));
  console.log(list ? `Stopped ${list}.` : `Nothing was running in ${dataDir}.`);
}
