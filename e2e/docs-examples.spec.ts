import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { promisify } from 'node:util';
import { parseAllDocuments } from 'yaml';
import { BATCH_TOURS } from './docs-examples/batch.js';
import { examplesOf, exampleWith, PAGES } from './docs-examples/examples.js';
import { MESSAGE_TOURS } from './docs-examples/messages.js';
import { OPERATING_TOURS } from './docs-examples/operating.js';
import { Reader } from './docs-examples/reader.js';
import { TASK_TOURS } from './docs-examples/tasks.js';

// A page is followed once it has a tour. The examples of any other need only be well-formed.
const tours = { ...TASK_TOURS, ...BATCH_TOURS, ...MESSAGE_TOURS, ...OPERATING_TOURS };
const written = (language) =>
  PAGES.flatMap((page) =>
    examplesOf(page)
      .filter((example) => example.language === language)
      .map(({ code }) => ({ page, code })),
  );

it('has well-formed JSON and YAML on every page', () => {
  for (const { code } of written('json')) expect(() => JSON.parse(code)).not.toThrow();
  for (const { page, code } of written('yaml'))
    expect([page, parseAllDocuments(code).flatMap(({ errors }) => errors)]).toEqual([page, []]);
});

it('has TypeScript that fits the types of the entry points', async () => {
  const folder = resolve('.cache/docs-examples');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const programs = [...written('ts'), ...written('js')].filter(
    ({ page, code }) => page in tours && code.includes(" from 'millrace/"),
  );
  programs.forEach(({ page, code }, at) =>
    writeFileSync(`${folder}/${basename(page)}${at}.mts`, code),
  );
  writeFileSync(
    `${folder}/readers-own.d.ts`,
    'declare function rollUp(...given: unknown[]): Promise<number>;',
  );
  const { compilerOptions } = JSON.parse(readFileSync('tsconfig.base.json', 'utf8'));
  const paths = Object.entries<string[]>(compilerOptions.paths).flatMap(([name, [file]]) =>
    [name, name.slice(1)].map((alias) => [alias, [resolve(file)]]),
  );
  const config = {
    compilerOptions: { ...compilerOptions, noEmit: true, paths: Object.fromEntries(paths) },
  };
  writeFileSync(`${folder}/tsconfig.json`, JSON.stringify(config));
  const { stdout } = await promisify(execFile)('node_modules/.bin/tsc', ['-p', folder]).catch(
    (error) => ({ stdout: error.stdout || error.message }),
  );
  expect([programs.length > 0, stdout]).toEqual([true, '']);
});

describe('followed through the command', () => {
  const reader = new Reader();
  beforeAll(() => reader.start());
  afterAll(() => reader.stop());

  describe.each(Object.keys(tours))('%s', (page) => {
    beforeAll(() => reader.forgetDefinitions());
    afterAll(() => expect(reader.server.process.stderr).not.toMatch(/^\(node:\d+\).*Warning/m));

    it('has a step, or a reason, in e2e/docs-examples for each example', () => {
      const known = Object.keys(tours[page]).map((words) => exampleWith(page, words));
      expect(examplesOf(page).filter(({ code }) => !known.includes(code))).toEqual([]);
    });

    for (const [words, follow] of Object.entries(tours[page]))
      if (typeof follow === 'function')
        it(`does what "${words}" shows`, async () => {
          await follow(exampleWith(page, words), reader);
        });
  });
});
