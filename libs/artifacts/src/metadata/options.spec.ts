import { buffer } from 'node:stream/consumers';
import { ZipFile } from 'yazl';
import { serve, workspace } from '../fixtures/setup.js';
import { expandShortName } from '../index.js';

const DOCUMENT = 'META-INF/spring-configuration-metadata.json';
const SELECTION = 'META-INF/dataflow-configuration-metadata.properties';

function jar(files) {
  const zip = new ZipFile();
  for (const [name, content] of Object.entries(files)) zip.addBuffer(Buffer.from(content), name);
  zip.end();
  return buffer(zip.outputStream);
}

const document = (group, type, ...names) =>
  JSON.stringify({
    groups: [{ name: group, type }],
    properties: names.map((name) => ({ name: `${group}.${name}`, sourceType: type })),
  });

const namesOf = (options) => options.map(({ id, name }) => `${name}=${id}`);

it('shows the options that a jar selects, from nested jars too', async () => {
  const { artifacts, write } = workspace();
  const content = await jar({
    [DOCUMENT]: document('report', 'acme.Report', 'region', 'out.dir'),
    [`BOOT-INF/classes/${SELECTION}`]:
      'configuration-properties.classes=acme.Report, \\\n acme.Half\nconfiguration-properties.names=server.port',
    'BOOT-INF/lib/boot.jar': await jar({
      [DOCUMENT]: document('server', 'boot.Server', 'port', 'ssl'),
    }),
    'BOOT-INF/lib/a.jar': await jar({ [DOCUMENT]: document('shared', 'acme.Half', 'a') }),
    'BOOT-INF/lib/b.jar': await jar({ [DOCUMENT]: document('shared', 'other.Half', 'b') }),
    'BOOT-INF/lib/plain.jar': await jar({ 'A.class': '' }),
  });
  const app = { uri: `file://${write('report.jar', content)}`, metadataUri: null };
  expect(namesOf(await artifacts.options(app))).toEqual([
    'region=report.region',
    'out.dir=report.out.dir',
    'port=server.port',
  ]);
  expect(await artifacts.options(app, { exhaustive: true })).toHaveLength(6);
});

it('reads descriptions, defaults, hints and deprecations from a JSON file', async () => {
  const { artifacts, write } = workspace();
  const description = 'The\n area, e.g. eu. More.';
  const json = JSON.stringify({
    groups: [{ name: 'report' }],
    properties: [
      { name: 'report.region', description, defaultValue: 0, deprecation: { replacement: 'zone' } },
      { name: 'report.gone', deprecation: { level: 'error' } },
    ],
    hints: [{ name: 'report.region', values: [{ value: 'eu' }], providers: [{ name: 'any' }] }],
  });
  const metadataUri = `file://${write('report.json', `\uFEFF${json}`)}`;
  expect(await artifacts.options({ uri: 'file:///report.sh', metadataUri })).toEqual([
    {
      id: 'report.region',
      name: 'region',
      type: null,
      description,
      shortDescription: 'The area, e.g. eu.',
      defaultValue: 0,
      hints: {
        keyHints: [],
        keyProviders: [],
        valueHints: [{ value: 'eu', description: null, shortDescription: null }],
        valueProviders: [{ name: 'any', parameters: {} }],
      },
      deprecation: { level: 'WARNING', reason: null, replacement: 'zone' },
      deprecated: true,
    },
  ]);
});

it('reads a file once, and again when it changes', async () => {
  const { open, write } = workspace();
  const artifacts = open({ recheckAfter: 3_600_000 });
  const options = () => artifacts.options({ uri: 'builtin:a' });
  expect(await options()).toEqual([]);
  write('built-in/a.metadata.json', '{');
  expect(await options()).toEqual([]);
  write('built-in/a.metadata.json', document('a', 'A', 'x'));
  expect(await options()).toBe(await options());
  write('built-in/a.metadata.json', document('a', 'A', 'x', 'y'));
  expect(namesOf(await options())).toEqual(['x=a.x', 'y=a.y']);
});

it('has no options while the metadata cannot be downloaded, and has them afterwards', async () => {
  const { url, files } = await serve();
  const { artifacts } = workspace();
  const app = { uri: 'file:///a.sh', metadataUri: `${url}/a.json` };
  expect(await artifacts.options(app)).toEqual([]);
  files['/a.json'] = document('a', 'A', 'x');
  expect(await artifacts.options(app)).toHaveLength(1);
});

it('does not download a program that can hold no metadata', async () => {
  const { url, requests } = await serve({ '/a.sh': 'a' });
  expect(await workspace().artifacts.options({ uri: `${url}/a.sh` })).toEqual([]);
  expect(requests).toEqual([]);
});

it('has no options for a damaged jar, or one with too much metadata', async () => {
  const { artifacts, write } = workspace();
  const huge = await jar({ [DOCUMENT]: document('a', 'A', 'x').padEnd(33 * 2 ** 20) });
  for (const path of [write('damaged.jar', 'PK'), write('huge.jar', huge)]) {
    expect(await artifacts.options({ uri: `file://${path}` }, { exhaustive: true })).toEqual([]);
  }
});

describe('a short name', () => {
  const visible = [
    { id: 'report.out-dir', name: 'out-dir' },
    { id: 'report.debug', name: 'debug' },
    { id: 'report.url', name: 'url' },
    { id: 'db.url', name: 'url' },
  ];
  const all = [...visible, { id: 'debug', name: 'debug' }, { id: 'server.port', name: 'port' }];

  it.each(['out-dir', 'outDir', 'OUT_DIR', 'out.dir'])('is expanded from %s', (key) => {
    expect(expandShortName(key, { visible, all })).toBe('report.out-dir');
  });

  it.each(['debug', 'db.url', 'port', 'unknown'])('is not seen in %s', (key) => {
    expect(expandShortName(key, { visible, all })).toBe(key);
  });

  it('is refused when two options have it', () => {
    expect(() => expandShortName('url', { visible, all })).toThrow('report.url or db.url');
  });
});

it("reads a jar's Boot version, and again when the jar is replaced", async () => {
  const { artifacts, write } = workspace();
  const versionIn = async (manifest) => {
    const content = await jar({
      'META-INF/MANIFEST.MF': `Manifest-Version: 1.0\r\n${manifest}\r\n`,
    });
    return artifacts.bootVersion(`file://${write('app.jar', content)}`);
  };
  expect(await versionIn('Spring-Boot-Version: 3.5.16')).toBe('3');
  expect(await versionIn('Spring-Boot-Version: 4.0.0-RC1')).toBe('4');
  expect(await versionIn('Main-Class: App')).toBeNull();
  expect(await artifacts.bootVersion(`file://${write('broken.jar', 'no zip')}`)).toBeNull();
});
