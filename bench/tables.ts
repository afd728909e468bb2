// Puts each suite's last results between its two markers in the manual.
import { readFileSync, writeFileSync } from 'node:fs';
import { type Figure, median } from './bench.js';
import { describeLead, digits, leadOver, readResults, type Results } from './results.js';

const PAGE = 'docs/performance.md';

const plain = (text: string): string => text.replace(/[\\|_*]/g, '\\$&');
const line = (cells: string[]): string => `| ${cells.map(plain).join(' | ')} |`;

function summary(values: number[]): string {
  const range = ` (${digits(Math.min(...values))}–${digits(Math.max(...values))})`;
  return digits(median(values)) + (values.length > 1 ? range : '');
}

function rowsOf(figure: Figure): string[][] {
  const own = [`${figure.work} (${figure.unit})`, summary(figure.values)];
  const rivals = (figure.beside ?? []).map(({ name, note, values }) => [
    note ? `${name}, ${note}` : name,
    summary(values),
    describeLead(leadOver(figure, values)),
  ]);
  return [[...own, ...(rivals[0] ?? [])], ...rivals.slice(1).map((rival) => ['', '', ...rival])];
}

function sectionOf({ figures, settings }: Results): string {
  const rows = figures.flatMap(rowsOf);
  const width = Math.max(...rows.map(({ length }) => length));
  const heading = ['Work', 'Millrace', 'Beside', 'Its figure', 'Millrace is'].slice(0, width);
  return [
    ...[heading, heading.map(() => '-'), ...rows].map(line),
    '',
    ...Object.entries(settings).map(([peer, text]) => `- **${peer}:** ${plain(text)}`),
  ].join('\n');
}

let page = readFileSync(PAGE, 'utf8');
for (const results of readResults()) {
  const [start, end] = [`<!-- ${results.suite} -->`, `<!-- /${results.suite} -->`];
  const between = RegExp(`${start}[^]*${end}`);
  page = page.replace(between, () => `${start}\n\n${sectionOf(results)}\n\n${end}`);
}
writeFileSync(PAGE, page);
console.log(`Wrote ${PAGE}.`);
