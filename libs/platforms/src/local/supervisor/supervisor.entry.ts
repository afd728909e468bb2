import { tryLockDirectory } from '@millrace/processes';
import { Layout } from '../layout.js';
import { Supervisor } from './supervisor.js';

// The cost of a spawn grows with the memory of its parent, so nothing large may be imported here.
const layout = new Layout(process.argv[2] ?? '.');
process.chdir(layout.root);

// The lock is never released: it lapses with this process, and only then may another take over.
if ('release' in tryLockDirectory(layout.root)) {
  const supervisor = new Supervisor(layout, () => process.exit(0));
  // When the host shuts down, tasks get the same signal, and their true ends should be recorded.
  process.on('SIGTERM', () => supervisor.leave());
}
