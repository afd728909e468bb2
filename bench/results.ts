import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { type Bench, type BenchOptions, type Figure, median } from './bench.js';

const FOLDER = '.cache/bench';
/** A run that is shrunk, or has no peers, must not replace the figures of a whole one. */
const TRIALS = '.cache/bench-trials';

export interface Results extends BenchOptions, Pick<Bench, 'settings'> {
  suite: string;
  date: string;
  machine: string;
  figures: Figure[];
}

export const { format: digits } = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function describeMachine(): string {
  const memory = Math.round(totalmem() / 2 ** 30);
  return `${cpus().length} x ${cpus()[0]?.model}, ${memory} GiB, Node ${process.version}`;
}

/** How many times better Millrace's median is. Under 1, it is behind. */
export function leadOver({ unit, values }: Figure, theirs: number[]): number {
  const ratio = median(values) / median(theirs);
  return unit.endsWith('/s') ? ratio : 1 / ratio;
}

export function describeLead(lead: number): string {
  return lead < 1 ? `${digits(1 / lead)}x behind` : `${digits(lead)}x ahead`;
}

export function printFigure(figure: Figure): void {
  const summary = (values: number[]): string => {
    const range = `(${digits(Math.min(...values))}-${digits(Math.max(...values))})`;
    return `${digits(median(values))} ${figure.unit} ${values.length > 1 ? range : ''}`.padEnd(36);
  };
  console.log(`${figure.work.padEnd(72)} ${summary(figure.values)}`.trimEnd());
  for (const { name, note, values } of figure.beside ?? []) {
    const rival = `    ${name}${note ? `, ${note}` : ''}`.padEnd(72);
    console.log(`${rival} ${summary(values)} Millrace ${describeLead(leadOver(figure, values))}`);
  }
}

/** Replaces what the suite's last run left, and gives the file's path. */
export function saveResults(suite: string, bench: Bench, figures: Figure[]): string {
  const { options, settings } = bench;
  const [date, machine] = [new Date().toISOString(), describeMachine()];
  const results: Results = { suite, date, machine, ...options, settings, figures };
  const folder = options.withPeers && options.scale === 1 ? FOLDER : TRIALS;
  const file = join(folder, `${suite}.json`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, JSON.stringify(results, null, 2));
  return file;
}

/** The last results of each suite, in the order in which they were taken. */
export function readResults(): Results[] {
  return readdirSync(FOLDER)
    .map((file) => JSON.parse(readFileSync(join(FOLDER, file), 'utf8')) as Results)
    .sort((a, b) => a.date.localeCompare(b.date));
}
