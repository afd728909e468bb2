import { sign, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createCertificate, setUpPodman, startRegistry } from '@millrace/testing';
import { basic, serve, workspace } from '../fixtures/setup.js';

// The bcrypt hash of "right".
const HTPASSWD = 'ada:$2b$04$abcdefghijklmnopqrstuuFmEfrkTQnczNzw475xE2VhDrK1uwJiC';

let podman;
const registries = [];
beforeAll(async () => {
  podman = await setUpPodman();
  await podman.build('localhost/box:1');
}, 600_000);
afterEach(() => Promise.all(registries.splice(0).map(({ stop }) => stop())));
afterAll(() => podman?.remove());

/** A real registry that holds team/box:1, behind the login that `authOf` sets up. */
async function registry(authOf = () => undefined) {
  const space = workspace();
  registries.push(await startRegistry(space.folder));
  await podman.call('push', 'localhost/box:1', `${registries[0].host}/team/box:1`);
  registries.push(await startRegistry(space.folder, await authOf(space)));
  const { host } = registries[1];
  const problem = (image, password) =>
    space
      .open({ registries: password ? [{ host, username: 'ada', password }] : [] })
      .problemWith(`docker:${host}/${image}`);
  return { host, problem };
}

async function expectLoginNeeded({ problem }) {
  expect(await problem('team/box:1', 'right')).toBeUndefined();
  expect(await problem('team/box:2', 'right')).toContain('has no image');
  expect(await problem('team/box:1', 'wrong')).toMatch(/does not show .* to ada/);
  expect(await problem('team/box:1')).toContain('without a login');
}

it('finds an image by its tag or its digest, and tells a missing one from a silent registry', async () => {
  const { host, problem } = await registry();
  const { headers } = await fetch(`http://${host}/v2/team/box/manifests/1`, {
    headers: { accept: 'application/vnd.oci.image.manifest.v1+json' },
  });
  expect(await problem('team/box:1')).toBeUndefined();
  expect(await problem(`team/box@${headers.get('docker-content-digest')}`)).toBeUndefined();
  expect(await problem('team/box')).toBe(`The registry ${host} has no image ${host}/team/box.`);
  await registries.pop().stop();
  expect(await problem('team/box:1')).toMatch(/could not be asked: .*ECONNREFUSED/);
});

it('logs in with a password', async () => {
  await expectLoginNeeded(
    await registry(({ write }) => ({ htpasswd: { realm: 'r', path: write('users', HTPASSWD) } })),
  );
});

it('logs in with a token from the service that the registry names', async () => {
  await expectLoginNeeded(
    await registry(async ({ folder }) => {
      const { cert: certificate, key } = await createCertificate(folder);
      const x5c = [new X509Certificate(readFileSync(certificate)).raw.toString('base64')];
      const access = [{ type: 'repository', name: 'team/box', actions: ['pull'] }];
      const claims = { iss: 'tokens', aud: 'images', exp: 2 ** 32, access };
      const body = [{ alg: 'RS256', x5c }, claims]
        .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
        .join('.');
      const signature = sign('sha256', Buffer.from(body), readFileSync(key)).toString('base64url');
      const { url } = await serve({
        '/token?service=images&scope=repository%3Ateam%2Fbox%3Apull': ({ headers }, response) =>
          headers.authorization === basic('ada:right')
            ? response.end(JSON.stringify({ token: `${body}.${signature}` }))
            : response.writeHead(401).end(),
      });
      const names = { service: 'images', issuer: 'tokens' };
      return { token: { realm: `${url}/token`, ...names, rootcertbundle: certificate } };
    }),
  );
});
