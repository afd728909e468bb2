import { resolve } from 'node:path';
import pg from 'pg';
import { connect } from '../postgres/connect.js';
import { type KeyRange, openSource, type PostgresSource } from '../postgres/postgres-reader.js';
import type { Partitioner } from './partition.js';

/** One partition for each file, whatever the grid size. */
export function filePartitioner(files: readonly string[]): Partitioner<{ file: string }> {
  return () => files.map((file) => ({ file: resolve(file) }));
}

/**
 * Up to `gridSize` ranges of a column of any sortable type, with about as many rows in each. Give
 * each to `postgresReader` as its `range`.
 */
export function keyRangePartitioner(
  options: PostgresSource & { key: string },
): Partitioner<KeyRange> {
  return async (gridSize) => {
    const client = await connect(options.url);
    try {
      const { from, valueCount, run } = await openSource(client, options);
      const fractions = Array.from({ length: gridSize - 1 }, (_, at) => (at + 1) / gridSize);
      const distinct = new Set<string>();
      await run(
        `SELECT unnest(percentile_disc($${valueCount + 1}::float8[])
           WITHIN GROUP (ORDER BY q.${pg.escapeIdentifier(options.key)})) ${from}`,
        [fractions],
        ([bound]) => distinct.add(bound as string),
      );
      const bounds = [...distinct];
      return [...bounds, null].map((upTo, at) => ({ after: bounds[at - 1] ?? null, upTo }));
    } finally {
      await client.end();
    }
  };
}
