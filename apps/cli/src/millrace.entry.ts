#!/usr/bin/env node
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import { program } from './program.js';

// A reader such as `head` has seen enough.
process.stdout.on('error', (error) => process.exit(errorCode(error) === 'EPIPE' ? 141 : 1));

try {
  await program(dirname(fileURLToPath(import.meta.url))).parseAsync();
} catch (error) {
  if (!(error instanceof MillraceError))
    console.error(errorCode(error) ? describeError(error) : error);
  else
    console.error(
      process.argv.includes('--json') ? JSON.stringify({ error }) : describeError(error),
    );
  process.exit(1);
}
