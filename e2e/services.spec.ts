import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { CommandRun, createTestDatabase, eventually } from '@millrace/testing';
import { servicesContract } from './services.contract.js';

describe('separate services on the built-in broker', () => servicesContract());

it('is alive but not ready while its database is away, and then starts', async () => {
  const database = new URL(await createTestDatabase());
  let isAway = true;
  const proxy = createServer((socket) => {
    if (isAway) socket.destroy();
    else
      pipeline(
        socket,
        connect(Number(database.port || 5432), database.hostname),
        socket,
        () => null,
      );
  });
  await new Promise<void>((listening) => proxy.listen(0, '127.0.0.1', listening));
  const throughProxy = new URL(database);
  throughProxy.host = `127.0.0.1:${(proxy.address() as { port: number }).port}`;
  const dataDir = mkdtempSync(join(tmpdir(), 'millrace-'));
  const gateway = new CommandRun(['serve', 'gateway', '--port', '0'], {
    MILLRACE_DATA_DIR: dataDir,
    MILLRACE_DATABASE_URL: throughProxy.href,
  });
  try {
    await eventually(() => expect(gateway.stderr).toContain('Waiting for it'));
    const url = readFileSync(join(dataDir, 'url'), 'utf8');
    const status = async (kind) => (await fetch(`${url}/management/health/${kind}`)).status;
    expect([await status('liveness'), await status('readiness')]).toEqual([200, 503]);
    isAway = false;
    await gateway.printed(/is ready/);
    await eventually(async () => expect(await status('readiness')).toBe(200));
  } finally {
    await gateway.kill();
    proxy.close();
    rmSync(dataDir, { recursive: true });
  }
});
