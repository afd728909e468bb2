import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { query, run } from '@millrace/testing';

const ORDER_COLUMNS = `id bigint, customer text, email text, country text, quantity integer,
  price numeric(10, 2), placed date, note text`;

const COUNTRIES = ['Germany', 'Brazil', 'Japan', 'Kenya', 'Canada', 'Portugal', 'India'];
const NOTES = ['leave at the door', 'gift wrap please', '"fragile, keep dry"', 'call on arrival'];

/** Writes the orders as a file and as the table `source_orders`, and adds the empty table `orders`. */
export async function createOrders(url: string, file: string, rows: number): Promise<void> {
  await writeOrders(file, rows);
  await query(
    url,
    `CREATE TABLE orders (${ORDER_COLUMNS}); CREATE TABLE source_orders (LIKE orders)`,
  );
  const [psql, ...args] = copyCommand(url, 'source_orders', file);
  await run(psql, args);
  await query(url, 'ALTER TABLE source_orders ADD PRIMARY KEY (id)');
  await query(url, 'VACUUM ANALYZE source_orders');
}

export function copyCommand(url: string, table: string, file: string): [string, ...string[]] {
  return ['psql', '-Xq', url, '-c', `\\copy ${table} FROM '${file}' (FORMAT csv, HEADER)`];
}

/** About 100 bytes a row. A quarter of the rows have a quoted field. */
function writeOrders(file: string, rows: number): Promise<void> {
  const days = Array.from({ length: 1000 }, (_, day) =>
    new Date(Date.UTC(2022, 0, 1 + day)).toISOString().slice(0, 10),
  );
  const line = (id: number): string => {
    const customer = (id * 7919) % 1_000_003;
    return `${[
      ...[id, `Customer ${customer}`, `User.${customer}@Example.com`, COUNTRIES[id % 7]],
      ...[1 + (id % 40), (customer / 100).toFixed(2), days[customer % 1000], NOTES[id % 4]],
    ].join()}\n`;
  };
  return pipeline(function* () {
    yield 'id,customer,email,country,quantity,price,placed,note\n';
    for (let done = 0; done < rows; done += 1000) {
      yield Array.from({ length: Math.min(1000, rows - done) }, (_, at) =>
        line(done + at + 1),
      ).join('');
    }
  }, createWriteStream(file));
}

/** `to` is a CSV file, or the word "table" for `orders` in the target. */
export async function requireRows(
  by: string,
  rows: number,
  to: string,
  target: string,
): Promise<void> {
  let written = -1;
  if (to === 'table')
    written = Number((await query(target, 'SELECT count(*) FROM orders'))[0]?.count);
  else
    for await (const text of createReadStream(to, 'latin1')) written += text.split('\n').length - 1;
  if (written !== rows) throw new Error(`${by} wrote ${written} rows of ${rows}.`);
}
