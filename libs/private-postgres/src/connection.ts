import { randomBytes, randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import { writePrivateJson, type Files } from './files.js';

export const host = '127.0.0.1';
export const superuser = 'millrace';
export const database = 'millrace';

export interface Connection {
  port: number;
  password: string;
}

export function urlOf({ port, password }: Connection): string {
  return `postgresql://${superuser}:${encodeURIComponent(password)}@${host}:${port}/${database}`;
}

export function isPortTaken(port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const probe = createServer().listen(port, host, () => probe.close(() => resolve(false)));
    probe.on('error', (error) =>
      errorCode(error) === 'EADDRINUSE' ? resolve(true) : reject(error),
    );
  });
}

export async function createConnection(files: Files): Promise<Connection> {
  let port: number;
  // The port is kept for good, so it lies below those that the system lends to outgoing calls.
  do port = randomInt(20_000, 30_000);
  while (await isPortTaken(port));
  const connection = { port, password: randomBytes(24).toString('hex') };
  writePrivateJson(files.connection, connection);
  return connection;
}

export function readConnection(files: Files): Connection {
  try {
    // Trimming drops the byte-order mark that an editor may have added.
    const { port, password } = JSON.parse(readFileSync(files.connection, 'utf8').trim());
    if (Number.isInteger(port) && port > 0 && port < 65_536 && typeof password === 'string') {
      return { port, password };
    }
    throw new Error('it needs a "port" from 1 to 65535 and a "password"');
  } catch (error) {
    // A syntax error's message quotes the text, and so the password.
    const cause = error instanceof SyntaxError ? 'it is not valid JSON' : describeError(error);
    throw new MillraceError('PRIVATE_DATABASE_SETTINGS', {
      kind: 'invalid',
      message: `The private database's ${files.connection} cannot be used: ${cause}.`,
      remedy: 'Correct the file, or restore it from a backup of the data directory.',
    });
  }
}
