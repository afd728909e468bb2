import { once } from 'node:events';

// One command of `millrace shell`. Its words come as a message, because any user of the machine can
// read a command line, and they may hold a password.
const [words] = (await once(process, 'message')) as [string[]];
process.argv.push(...words);
await import('../millrace.entry.js');
