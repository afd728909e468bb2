import { execFileSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { basic, digest, published, serve, workspace } from '../fixtures/setup.js';

const RELEASE = 'maven://com.acme:report:1.0';
const JAR = '/com/acme/report/1.0/report-1.0.jar';
const SNAPSHOT = 'maven://com.acme:report:1.0-SNAPSHOT';
const SNAPSHOTS = '/com/acme/report/1.0-SNAPSHOT';

const remote = ({ url }, more = {}) => ({ id: url, url, releases: true, snapshots: true, ...more });
const using = (...servers) =>
  workspace({ remoteRepositories: servers.map((each) => remote(each)) });

function deployed(build) {
  const version = `1.0-2024010${build}.120000-${build}`;
  return {
    ...published(`${SNAPSHOTS}/report-${version}.jar`, `build ${build}`),
    [`${SNAPSHOTS}/maven-metadata.xml`]: `<?xml version="1.0"?><metadata><versioning><snapshotVersions>
      <snapshotVersion><classifier>metadata</classifier><extension>jar</extension><value>0</value></snapshotVersion>
      <snapshotVersion><extension>jar</extension><value>${version}</value><updated>2024010${build}120000</updated></snapshotVersion>
    </snapshotVersions></versioning></metadata>`,
  };
}

describe('a release', () => {
  it('comes from the local repository first', async () => {
    const server = await serve(published(JAR, 'remote'));
    const { artifacts, write } = using(server);
    const path = write(`m2${JAR}`, 'local');
    expect(await artifacts.fetch(RELEASE)).toEqual({ path, kind: 'jar' });
    expect(server.requests).toEqual([]);
  });

  it('can be a program, which Maven stores without its mode', async () => {
    const { artifacts, write } = workspace();
    for (const word of ['one', 'another']) {
      write('m2/g/a/1/a-1-linux.sh', `#!/bin/sh\nprintf ${word}`);
      const { path } = await artifacts.fetch('maven://g:a:sh:linux:1');
      expect(execFileSync(path, { encoding: 'utf8' })).toBe(word);
    }
  });

  it('comes once from the first remote that has it, with the login of that remote', async () => {
    const [down, empty] = [await serve({ [JAR]: 500 }), await serve()];
    const full = await serve(published(`/repo${JAR}`, 'one'));
    const login = { url: `${full.url}/repo/`, username: 'me', password: 'p%40:ss' };
    const { artifacts, contentOf, open } = workspace({
      remoteRepositories: [remote(down), remote(empty), remote(full, login)],
    });
    expect(await contentOf(RELEASE)).toBe('one');
    expect(full.requests.at(-1).authorization).toBe(basic('me:p%40:ss'));
    expect(empty.requests.at(-1).authorization).toBeUndefined();

    Object.assign(full.files, published(`/repo${JAR}`, 'two'));
    expect(await contentOf(RELEASE, open())).toBe('one');
    await artifacts.evict(RELEASE);
    expect(await contentOf(RELEASE)).toBe('two');
  });

  it.each(['sha1', 'sha256', 'sha512'])(
    'fails on a wrong %s, whoever else has it',
    async (name) => {
      const wrong = { [`${JAR}.${name}`]: `${digest(name, 'other').toUpperCase()}  report.jar\n` };
      const damaged = await serve({ ...published(JAR, 'one'), ...wrong });
      const { artifacts } = using(damaged, await serve(published(JAR, 'one')));
      await expect(artifacts.fetch(RELEASE)).rejects.toMatchObject({ code: 'CHECKSUM_MISMATCH' });
    },
  );

  it('is not taken unchecked when its checksum cannot be read', async () => {
    const { artifacts } = using(await serve({ [JAR]: 'one', [`${JAR}.sha1`]: 500 }));
    await expect(artifacts.fetch(RELEASE)).rejects.toMatchObject({ kind: 'unavailable' });
  });

  it('that is nowhere is reported with what each place said', async () => {
    const { artifacts, folder } = workspace({
      remoteRepositories: [remote(await serve({ [JAR]: 401 })), remote(await serve())],
      includeDefaultRemoteRepos: true,
    });
    const environment = jest.replaceProperty(process, 'env', { PATH: folder });
    const { message } = await artifacts.fetch(RELEASE).catch((error) => error);
    environment.restore();
    expect(message).toMatch(/report:jar:1.0 is not in .*m2.\n.*401.*\n.*404.*\n.*not on the PATH/);
  });

  it('is not asked of a remote when offline, or when the remote holds only snapshots', async () => {
    const server = await serve(published(JAR, 'one'));
    const { open } = using(server);
    expect(await open({}, { offline: true }).problemWith(RELEASE)).toMatch(/Nothing was found/);
    const remoteRepositories = [remote(server, { releases: false })];
    expect(await open({}, { remoteRepositories }).problemWith(RELEASE)).toMatch(
      /Nothing was found/,
    );
    expect(server.requests).toEqual([]);
  });

  it('comes through the proxy, unless its host is exempt', async () => {
    const server = await serve(published(JAR, 'direct'));
    const { url, requests } = await serve(published(server.url + JAR, 'proxied'));
    const fetchWith = (nonProxyHosts) => {
      const proxy = { url, username: 'me', password: 'pw', nonProxyHosts };
      return workspace({ remoteRepositories: [remote(server)], proxy }).contentOf(RELEASE);
    };
    expect(await fetchWith(['other'])).toBe('proxied');
    expect(requests.at(-1)['proxy-authorization']).toBe(basic('me:pw'));
    expect(await fetchWith(['127.*'])).toBe('direct');
  });
});

describe('a snapshot', () => {
  it('follows the newest build of any remote, and outlasts their downtime', async () => {
    const [first, second] = [await serve(deployed(1)), await serve(deployed(2))];
    const { contentOf, open } = using(first, second);
    expect([await contentOf(SNAPSHOT), await contentOf(SNAPSHOT)]).toEqual(['build 2', 'build 2']);
    expect(second.requests.filter(({ url }) => url.endsWith('.jar'))).toHaveLength(1);
    Object.assign(first.files, deployed(3));
    expect(await contentOf(SNAPSHOT)).toBe('build 3');
    expect(await contentOf(SNAPSHOT, open({}, { offline: true }))).toBe('build 3');
    first.stop();
    expect(await contentOf(SNAPSHOT)).toBe('build 3');
  });

  it('is the local build only while that is the newest', async () => {
    const { contentOf, write } = using(await serve(deployed(1)));
    const local = write(`m2${SNAPSHOTS}/report-1.0-SNAPSHOT.jar`, 'local');
    expect(await contentOf(SNAPSHOT)).toBe('local');
    utimesSync(local, 1, 1);
    expect(await contentOf(SNAPSHOT)).toBe('build 1');
  });

  it('can be pinned to one build', async () => {
    const { contentOf } = using(await serve({ ...deployed(1), ...deployed(2) }));
    expect(await contentOf('maven://com.acme:report:1.0-20240101.120000-1')).toBe('build 1');
  });

  it('is found by the metadata of Maven 2, and with none', async () => {
    const metadata = `${SNAPSHOTS}/maven-metadata.xml`;
    const server = await serve({
      ...deployed(1),
      [`${SNAPSHOTS}/report-1.0-SNAPSHOT.jar`]: 'plain',
    });
    const { contentOf } = using(server);
    server.files[metadata] = `<metadata><versioning><snapshot>
      <timestamp>20240101.120000</timestamp><buildNumber>1</buildNumber></snapshot></versioning></metadata>`;
    expect(await contentOf(SNAPSHOT)).toBe('build 1');
    server.files[metadata] = 404;
    expect(await contentOf(SNAPSHOT)).toBe('plain');
  });
});
