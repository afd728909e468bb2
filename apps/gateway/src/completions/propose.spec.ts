import { propose } from './propose.js';

const option = (name, type, values = []) => ({
  id: `acme.${name}`,
  name,
  type,
  hints: { valueHints: values.map((value) => ({ value })) },
});
const visible = [
  option('format', 'java.lang.String', ['csv', 'json']),
  option('dry', 'java.lang.Boolean'),
];
const catalog = {
  apps: ['task:report', 'task:report-mail', 'source:http', 'processor:filter', 'sink:log'].map(
    (id) => {
      const [type, name] = id.split(':');
      return { type, name };
    },
  ),
  optionsOf: async ({ type }, exhaustive) =>
    type === 'task' ? [...visible, ...(exhaustive ? [option('pool')] : [])] : [],
  showsAll: false,
};

it.each([
  ['task', '', ['report', 'report-mail']],
  ['task', 'report', ['-mail', ' --format=', ' --dry=']],
  ['task', "a: report --format='x && y' ", ['--dry=']],
  ['task', 'report --f', ['ormat=']],
  ['task', 'report --acme.d', ['ry=']],
  ['task', 'report --format=', ['csv', 'json']],
  ['task', 'report --dry=t', ['rue']],
  ['task', '<report || b: report-', ['mail']],
  ['task', "report 'FAILED'->report-m", ['ail']],
  ['task', '<report || a: report> ', []],
  ['task', 'unknown --', []],
  ['stream', '', ['http']],
  ['stream', 'http ', ['| filter', '| log']],
  ['stream', 'http | ', ['filter', 'log']],
  ['stream', ':orders > l', ['og']],
  ['stream', 'http > :ord', []],
])('goes on from the %s "%s"', async (language, start, endings) => {
  const proposals = await propose(language, start, catalog);
  expect(proposals.map(({ text }) => text)).toEqual(endings.map((ending) => start + ending));
});

it('proposes hidden options by their full names at a higher level of detail', async () => {
  const proposals = await propose('task', 'report ', { ...catalog, showsAll: true });
  expect(proposals.at(-1).text).toBe('report --acme.pool=');
});
