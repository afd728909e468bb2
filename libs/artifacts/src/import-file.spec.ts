import * as fc from 'fast-check';
import { serve, workspace } from './fixtures/setup.js';
import { parseImportFile, readImportSource } from './index.js';

const lines = [
  '# the URI comes after the =',
  'task.report=maven\\://com.acme\\:report\\:1.2.0',
  'task.report.metadata = maven://com.acme:report:jar:metadata:1.2.0 ',
  'task.report.bootVersion=3',
  '',
  'Sink.log=https://a.test/log.jar?a=b&c=d',
  'sink.log.metadata=https://a.test/log-2-metadata.jar',
];
const apps = [
  {
    type: 'task',
    name: 'report',
    version: '1.2.0',
    uri: 'maven://com.acme:report:1.2.0',
    metadataUri: 'maven://com.acme:report:jar:metadata:1.2.0',
    bootVersion: '3',
  },
  {
    type: 'sink',
    name: 'log',
    version: 'latest',
    uri: 'https://a.test/log.jar?a=b&c=d',
    metadataUri: 'https://a.test/log-2-metadata.jar',
    bootVersion: null,
  },
];

it('reads the same apps in any order of lines, with any line end and a byte-order mark', async () => {
  const orders = fc.shuffledSubarray(lines, { minLength: lines.length });
  const ends = fc.constantFrom('\n', '\r\n', '\r');
  const property = fc.property(orders, ends, fc.constantFrom('', '\uFEFF'), (order, end, mark) => {
    expect(new Set(parseImportFile(mark + order.join(end)))).toEqual(new Set(apps));
  });
  await fc.assert(property, { seed: 1 });
});

it('gives each version its own metadata and Boot version', () => {
  const text = `
    task.a.metadata=file:///a-2-metadata.jar
    task.a=file:///a-1.jar
    task.a.bootVersion=2
    task.a=file:///a-2.jar
    task.a.bootVersion=3
    task.a.metadata=file:///a.json
    task.gone.metadata=file:///gone-1-metadata.jar`;
  expect(parseImportFile(text)).toMatchObject([
    { version: '1', bootVersion: '2', metadataUri: 'file:///a.json' },
    { version: '2', bootVersion: '3', metadataUri: 'file:///a-2-metadata.jar' },
  ]);
});

it.each([
  'hunter2',
  'hunter2.b=file:///b',
  'task.b.hunter2=file:///b',
  'task.b=hunter2',
  'task.b=file:///\\uhunter2',
  'task.a=file:///hunter2',
  'task.a.bootVersion=hunter2',
  'task.hunter2.bootVersion=3',
])('refuses %j by its line number, without repeating it', (line) => {
  expect(() => parseImportFile(`task.a=file:///a\n\n${line}`)).toThrow(
    expect.objectContaining({
      message: expect.stringMatching(/^Line 3 (?!.*hunter2)/),
      remedy: expect.not.stringContaining('hunter2'),
    }),
  );
});

describe('the source of an import', () => {
  it('is a file or a URL', async () => {
    const { url } = await serve({ '/apps': 'Łódź' });
    expect(await readImportSource(`${url}/apps`)).toBe('Łódź');
    expect(await readImportSource(`file://${workspace().write('my apps', 'a')}`)).toBe('a');
  });

  it('is refused when it is too large, missing, not text or not a file', async () => {
    const { url } = await serve({
      '/big': Buffer.alloc(5 * 2 ** 20),
      '/utf16': Buffer.of(255, 254),
    });
    await expect(readImportSource(`${url}/big`)).rejects.toThrow('larger than 4 MiB');
    await expect(readImportSource(`${url}/absent`)).rejects.toThrow('404');
    await expect(readImportSource(`${url}/utf16`)).rejects.toThrow('utf-8');
    await expect(readImportSource(`file://${workspace().folder}`)).rejects.toThrow('not a file');
    await expect(readImportSource('maven://g:a:1')).rejects.toThrow('scheme');
  });
});

it('says that a URI takes no quotes', () => {
  expect(() => parseImportFile('task.a="file:///a"')).toThrow(
    expect.objectContaining({ remedy: 'Leave out the quotes.' }),
  );
});
