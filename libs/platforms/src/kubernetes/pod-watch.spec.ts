import { once } from 'node:events';
import { createServer } from 'node:http';
import { CoreV1Api, KubeConfig } from '@kubernetes/client-node';
import { eventually } from '@millrace/testing';
import { PodWatch } from './pod-watch.js';

// A real API server cannot be made to end a watch at a chosen moment.
let server, config, watches, items, complaints, pods;
const podOf = (uid) => ({
  metadata: { name: 'app-0', uid, resourceVersion: uid, labels: { 'millrace/key': 'app' } },
});
const uids = () => pods.known('app').map(({ metadata }) => metadata.uid);

beforeEach(async () => {
  [watches, items, complaints] = [[], [podOf('1')], []];
  server = createServer((request, response) => {
    response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    if (request.url.includes('watch=true')) watches.push(response);
    else response.end(JSON.stringify({ items, metadata: { resourceVersion: '1' } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'test', server: `http://127.0.0.1:${server.address().port}`, skipTLSVerify: true },
    { name: 'test' },
  );
  const cluster = { config, core: config.makeApiClient(CoreV1Api), namespace: 'test' };
  pods = new PodWatch(cluster, 'owner=test', (line) => complaints.push(line));
  await eventually(() => expect(watches).toHaveLength(1));
});
afterEach(async () => {
  await pods.close();
  server.close().closeAllConnections();
});

it('forgets a Pod whose name another took while its version expired', async () => {
  expect(uids()).toEqual(['1']);
  items = [podOf('2')];
  watches[0].end(`${JSON.stringify({ type: 'ERROR', object: { code: 410 } })}\n`);
  await eventually(() => expect(uids()).toContain('2'));
  expect(uids()).toEqual(['2']);
});

it('goes on after a login that fails as it reconnects', async () => {
  jest.spyOn(config, 'applySecurityAuthentication').mockRejectedValueOnce(new Error('No token.'));
  watches[0].end();
  await eventually(() => expect(watches).toHaveLength(2));
  expect(complaints).toEqual([expect.stringContaining('No token.')]);
});
