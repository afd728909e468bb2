import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureToken, readPropertiesFile, readToken } from './index.js';

let folder;
beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'settings-'))));
afterEach(() => rmSync(folder, { recursive: true }));

describe('a properties file', () => {
  function read(name, content) {
    writeFileSync(join(folder, name), content);
    return readPropertiesFile(join(folder, name));
  }

  it('is read as Java reads it', () => {
    const text =
      '\uFEFFapp.a.url=http\\://x?a=b\r\n# a=b\r\n\r\napp.*.city : K\\u00f6ln, \\\r\n  Łódź';
    expect(read('launch.properties', text)).toEqual({
      'app.a.url': 'http://x?a=b',
      'app.*.city': 'Köln, Łódź',
    });
  });

  it('is read as YAML by its extension, with values as written', () => {
    const text = 'version.a: 1.10\napp:\n  "*": {id: 007, list: [{x: no}]}\n---\nempty:';
    expect(read('launch.YML', text)).toEqual({
      'version.a': '1.10',
      'app.*.id': '007',
      'app.*.list[0].x': 'no',
      empty: '',
    });
  });

  it.each(['\r', '\r\n'])('is read as YAML whose lines end in %j', (end) => {
    const text = ['# note', 'app:', '  a: b', '  c: |', '    d', '    e', ''].join(end);
    expect(read('launch.yaml', text)).toEqual({ 'app.a': 'b', 'app.c': 'd\ne\n' });
  });

  it('may have 1 MiB', () => {
    expect(read('launch.yaml', 'a: b\n#'.padEnd(2 ** 20))).toEqual({ a: 'b' });
  });

  it('is read as JSON by its extension', () => {
    expect(read('launch.json', '{\n\t"app.a": {"b": 1.10}\n}')).toEqual({ 'app.a.b': '1.10' });
  });

  it.each([
    ['app:\n\u00a0\u00a0a: b', /line 2 has a no-break space/],
    ['app.a.password: !hunter2', /line 1 is malformed.*tag/],
  ])('is refused where YAML would misread %j', (content, message) => {
    expect(() => read('launch.yaml', content)).toThrow(message);
  });

  it.each([
    ['is not UTF-8', Buffer.from('a=Köln', 'latin1'), /not UTF-8/],
    ['has a broken escape', 'a=C:\\users', /malformed \\u escape/],
    ['is too large', '#'.repeat(2 ** 20 + 1), /larger than 1 MiB/],
  ])('is refused when it %s', (_, content, message) => {
    expect(() => read('launch.properties', content)).toThrow(message);
  });
});

describe('the token', () => {
  it('is made once, for the owner alone', () => {
    const dataDir = join(folder, 'new');
    expect(readToken(dataDir)).toBeUndefined();
    const token = ensureToken(dataDir);
    expect(token).toMatch(/^[\da-f]{64}$/);
    expect([ensureToken(dataDir), readToken(dataDir)]).toEqual([token, token]);
    expect(readdirSync(dataDir)).toEqual(['token']);
    expect(statSync(join(dataDir, 'token')).mode & 0o777).toBe(0o600);
  });

  it('is never empty', () => {
    writeFileSync(join(folder, 'token'), '\n');
    expect(() => ensureToken(folder)).toThrow(/it is empty/);
  });
});
