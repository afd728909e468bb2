import { rmSync } from 'node:fs';
import { startPrivatePostgres, stopPrivatePostgres } from '@millrace/private-postgres';

const [action, directory] = process.argv.slice(2);
if (!directory) throw new Error('Usage: main.ts start|stop <directory>');

if (action === 'start') {
  console.log((await startPrivatePostgres({ directory, install: 'now', log: console.error })).url);
} else {
  await stopPrivatePostgres(directory);
  rmSync(directory, { recursive: true });
}
