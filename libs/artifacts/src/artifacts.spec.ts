import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { basic, digest, serve, workspace } from './fixtures/setup.js';

const redirect = (location) => (_, response) => response.writeHead(302, { location }).end();

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());

describe('a local app', () => {
  it.each([
    ['a.JAR', 'jar'],
    ['a.mjs', 'script'],
    ['a.ts', 'script'],
    ['a.json', 'executable'],
  ])('named %s is a %s, whether or not it exists', async (name, kind) => {
    const fetched = await workspace().artifacts.fetch(`file:///absent/${name}`);
    expect(fetched).toEqual({ path: `/absent/${name}`, kind });
  });

  it('exists only if it is a file', async () => {
    const { artifacts, write, folder } = workspace();
    write('built-in/timestamp.js', '');
    const uris = ['builtin:timestamp', 'builtin:other', `file://${folder}`, 'nonsense'];
    const found = await Promise.all(uris.map((uri) => artifacts.problemWith(uri)));
    expect(found).toEqual([
      undefined,
      ...uris.slice(1).map((uri) => `Nothing was found at ${uri}.`),
    ]);
  });

  it('cannot be an image', async () => {
    await expect(workspace().artifacts.fetch('docker:a/b')).rejects.toThrow('is not a file');
  });
});

describe('a download', () => {
  it('can be run, and is made once for callers that come together or soon after', async () => {
    const { url, requests } = await serve({ '/job': '#!/bin/sh\necho hello' });
    const artifacts = workspace().open({ recheckAfter: 3_600_000 });
    await Promise.all([1, 2, 3].map(() => artifacts.fetch(`${url}/job`)));
    const { path } = await artifacts.fetch(`${url}/job`);
    expect(execFileSync(path, { encoding: 'utf8' })).toBe('hello\n');
    expect(requests).toHaveLength(1);
  });

  it('is whole for each of several services that share a cache', async () => {
    const content = 'x'.repeat(2 ** 20);
    const { url } = await serve({ '/a.jar': content });
    const { open, contentOf } = workspace();
    const contents = await Promise.all([1, 2, 3, 4].map(() => contentOf(`${url}/a.jar`, open())));
    expect(contents.map((each) => each === content)).toEqual([true, true, true, true]);
  });

  it.each([
    ['etag', 'if-none-match', ['"1"', '"2"']],
    [
      'last-modified',
      'if-modified-since',
      [new Date(0).toUTCString(), new Date(1e6).toUTCString()],
    ],
  ])('is checked by its %s, also after a restart', async (header, condition, values) => {
    let version = 0;
    let sent = 0;
    const { url } = await serve({
      '/a.jar': (request, response) => {
        if (request.headers[condition] === values[version]) return response.writeHead(304).end();
        sent += 1;
        response.writeHead(200, { [header]: values[version] }).end(`build ${version}`);
      },
    });
    const { artifacts, open, contentOf } = workspace();
    const first = await artifacts.fetch(`${url}/a.jar`);
    expect(await contentOf(`${url}/a.jar`, open())).toBe('build 0');
    expect(sent).toBe(1);
    version = 1;
    expect(await contentOf(`${url}/a.jar`)).toBe('build 1');
    expect(readFileSync(first.path, 'utf8')).toBe('build 0');
  });

  it('does not trust a date from the second in which the file was sent', async () => {
    const date = new Date().toUTCString();
    const { url, requests } = await serve({
      '/a': (_, response) => response.writeHead(200, { date, 'last-modified': date }).end('a'),
    });
    const { artifacts } = workspace();
    await artifacts.fetch(`${url}/a`);
    await artifacts.fetch(`${url}/a`);
    expect(requests[1]).not.toHaveProperty('if-modified-since');
  });

  it('is used while its server is down, but not once the server has dropped it', async () => {
    const { url, files, stop } = await serve({ '/a': 'one' });
    const { artifacts, contentOf } = workspace();
    await artifacts.fetch(`${url}/a`);
    files['/a'] = 503;
    expect(await contentOf(`${url}/a`)).toBe('one');
    files['/a'] = 404;
    await expect(artifacts.fetch(`${url}/a`)).rejects.toThrow('404 Not Found');
    stop();
    expect(await contentOf(`${url}/a`)).toBe('one');
  });

  it('is made again after an eviction, or when the cache was deleted', async () => {
    const { url, files } = await serve({ '/a': 'one' });
    const { open, contentOf, folder } = workspace();
    const artifacts = open({ recheckAfter: 3_600_000 });
    await artifacts.fetch(`${url}/a`);
    files['/a'] = 'two';
    await artifacts.evict(`${url}/a`);
    expect(await contentOf(`${url}/a`, artifacts)).toBe('two');
    rmSync(join(folder, 'cache'), { recursive: true });
    expect(await contentOf(`${url}/a`, artifacts)).toBe('two');
  });

  it('is removed only long after it was replaced', async () => {
    const { url, files } = await serve();
    const { artifacts } = workspace();
    const publish = async (content) => {
      files['/a'] = content;
      return (await artifacts.fetch(`${url}/a`)).path;
    };
    const first = await publish('one');
    utimesSync(dirname(first), 0, 0);
    await publish('two');
    expect(existsSync(first)).toBe(true);
    utimesSync(dirname(first), 0, 0);
    await publish('three');
    expect(existsSync(first)).toBe(false);
  });

  it('with a checksum must match it, and is then never asked for again', async () => {
    const { url, files, requests } = await serve({ '/a': 'other' });
    const uri = `${url}/a#sha256=${digest('sha256', 'one')}`;
    const { artifacts, open, contentOf } = workspace();
    await expect(artifacts.fetch(uri)).rejects.toMatchObject({ code: 'CHECKSUM_MISMATCH' });
    files['/a'] = 'one';
    expect([await contentOf(uri), await contentOf(uri, open())]).toEqual(['one', 'one']);
    expect(requests).toHaveLength(2);
  });

  it.each([
    [
      'is cut short',
      (_, r) => r.writeHead(200, { 'content-length': 9 }).write('a', () => r.destroy()),
      'ended early',
    ],
    ['stalls', (_, response) => response.write('a'), 'Timeout'],
    ['is not answered', () => undefined, 'Timeout'],
    ['is empty', '', 'empty'],
    ['is refused', 401, '401 Unauthorized'],
    ['redirects for ever', redirect('/a'), 'more than 10 times'],
    ['redirects to a file', redirect('file:///absent'), 'to file:'],
  ])('that %s fails, keeps nothing and shows no password', async (_, file, reason) => {
    const { host } = await serve({ '/a': file });
    const { artifacts, folder } = workspace(reason === 'Timeout' ? { requestTimeout: 100 } : {});
    const { message } = await artifacts
      .fetch(`http://me:hunter2@${host}/a`)
      .catch((error) => error);
    expect(message).toContain(`http://me:******@${host}/a`);
    expect(message).toContain(reason);
    expect(filesUnder(folder)).toEqual([]);
  });

  it('sends its login to its own origin only', async () => {
    const other = await serve({ '/c': 'one' });
    const own = await serve({ '/a': redirect('/b'), '/b': redirect(`${other.url}/c`) });
    expect(await workspace().contentOf(`http://me:p%40ss@${own.host}/a`)).toBe('one');
    const logins = [...own.requests, ...other.requests].map((request) => request.authorization);
    expect(logins).toEqual([basic('me:p@ss'), basic('me:p@ss'), undefined]);
  });

  it.each(['/..%2F..%2F..%2Fa', '/a%2F..', '/', '/.provenance', `/${'a'.repeat(300)}%00`])(
    'from %.20s stays in the cache',
    async (path) => {
      const { url } = await serve({ [path]: 'one' });
      const { artifacts, folder } = workspace();
      const fetched = await artifacts.fetch(url + path);
      expect(join(fetched.path, '../../..')).toBe(join(folder, 'cache'));
      expect(readFileSync(fetched.path, 'utf8')).toBe('one');
    },
  );

  it('goes on while any caller waits, and is dropped when none does', async () => {
    const { url, files } = await serve();
    const arrival = (path) =>
      new Promise((resolve) => (files[path] = (_, reply) => resolve(reply)));
    const { artifacts, contentOf } = workspace();
    const [shared, alone] = [arrival('/shared'), arrival('/alone')];
    const controller = new AbortController();
    const leaving = ['/shared', '/alone'].map((path) =>
      artifacts.fetch(url + path, controller.signal),
    );
    const staying = contentOf(`${url}/shared`);
    const dropped = once(await alone, 'close');
    controller.abort(new Error('stopped'));
    await Promise.all(leaving.map((fetch) => expect(fetch).rejects.toThrow('stopped')));
    await dropped;
    (await shared).end('one');
    expect(await staying).toBe('one');
  });
});
