import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createTestDatabase } from '@millrace/testing';
import { Database, isConnectionError } from './index.js';

const CHECK_MS = 50;
let proxy, sockets, database;

beforeAll(async () => {
  const url = new URL(await createTestDatabase());
  const { hostname, port } = url;
  sockets = [];
  proxy = createServer((near) => {
    const far = connect(Number(port), hostname);
    sockets.push(...[near, far].map((socket) => socket.on('error', () => {})));
    near.pipe(far).pipe(near);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  url.host = `127.0.0.1:${proxy.address().port}`;
  database = await Database.open(url.href, CHECK_MS);
});
afterAll(async () => {
  for (const socket of sockets) socket.destroy();
  await database.close();
  proxy.close();
});

it('waits for a long statement, and for a transaction that pauses', async () => {
  await database.transaction(async (tx) => {
    await tx.query(`SELECT pg_sleep(${(10 * CHECK_MS) / 1000})`);
    await new Promise((resolve) => setTimeout(resolve, 10 * CHECK_MS));
    expect((await tx.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
  });
});

it('gives up a connection that the network drops without a word, and goes on with a new one', async () => {
  const error = await database
    .transaction(async (tx) => {
      await tx.query('SELECT');
      const { localPort } = tx.connection.stream;
      sockets.find(({ remotePort }) => remotePort === localPort).unpipe();
      await tx.query('SELECT');
    })
    .catch((thrown) => thrown);
  expect(error.message).toContain('gone silent');
  expect(isConnectionError(error)).toBe(true);
  expect(await database.isReachable()).toBe(true);
});
