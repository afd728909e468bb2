import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { query } from '@millrace/testing';
import type * as Batch from '@millrace/batch';
import { createOrders } from '../batch/orders.js';
import type { Bench } from '../bench.js';
import { createDatabase, temporaryFolder } from '../servers.js';
import { Timings } from './timings.js';

/** Each reader and writer of the built library. The job's record is in memory. */
export async function timeFiles(bench: Bench, factor: number): Promise<Timings> {
  const batch = (await import(resolve('dist/batch.js'))) as typeof Batch;
  const timings = new Timings();
  const rows = bench.sized(50_000 * factor);
  const [url, folder] = [await createDatabase(bench), temporaryFolder(bench)];
  const at = (name: string): { file: string } => ({ file: join(folder, name) });
  await createOrders(url, at('in.csv').file, rows);
  await query(url, 'ALTER TABLE orders ADD PRIMARY KEY (id)');
  const lines = Array.from({ length: rows }, (_, id) => `${`${id}`.padEnd(9)}Portugal31/01/2024\n`);
  writeFileSync(at('fixed.txt').file, lines.join(''));

  async function copy(
    work: string,
    reader: Batch.Reader<object>,
    writer: Batch.Writer<object> | (() => void),
  ): Promise<void> {
    const steps = [batch.chunkStep({ name: 'copy', reader, writer })];
    const harness = batch.jobHarness(batch.defineJob({ name: 'copy', steps }));
    const result = await timings.of(`500,000 rows: ${work}`, () => harness.run());
    if (result.steps[0]?.writeCount !== rows) throw new Error(`${work}: ${result.exitMessage}`);
  }
  const nowhere = (): void => undefined;
  const csv = batch.csvReader(at('in.csv'));
  const table = { url, table: 'orders' };
  const columns = { id: [1, 9, 'integer'], country: [10, 17], placed: [18, 27, 'date'] } as const;

  await copy('read CSV', csv, nowhere);
  await copy('CSV to CSV', csv, batch.csvWriter(at('out.csv')));
  await copy('CSV to gzipped CSV', csv, batch.csvWriter(at('out.csv.gz')));
  await copy('read gzipped CSV', batch.csvReader(at('out.csv.gz')), nowhere);
  await copy('CSV to JSON Lines', csv, batch.jsonLinesWriter(at('out.jsonl')));
  await copy('read JSON Lines', batch.jsonLinesReader<object>(at('out.jsonl')), nowhere);
  const fixed = batch.fixedWidthReader({ ...at('fixed.txt'), columns, dateFormat: 'dd/MM/yyyy' });
  await copy('read fixed widths', fixed, nowhere);
  await copy('CSV to a table with a key', csv, batch.postgresWriter(table));
  await copy('CSV to a table, updating', csv, batch.postgresWriter({ ...table, upsertOn: ['id'] }));
  await copy('read a table', batch.postgresReader({ ...table, key: 'id' }), nowhere);
  return timings;
}
