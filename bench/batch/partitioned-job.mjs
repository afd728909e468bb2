// A millrace/batch job that copies a table in ranges of its key. Without `--url` its workers do nothing.
import * as batch from 'millrace/batch';

const job = batch.defineJob({
  name: 'partitioned-orders',
  repeatable: true,
  parameters: { url: { type: 'string', optional: true }, workers: 'integer' },
  steps: ({ url, workers: gridSize }) => {
    const source = { url, table: 'source_orders', key: 'id' };
    const copying = {
      partitioner: batch.keyRangePartitioner(source),
      worker: (range) =>
        batch.chunkStep({
          name: 'copy',
          reader: batch.postgresReader({ ...source, range }),
          process: (order) => ({ ...order, email: order.email.toLowerCase() }),
          writer: batch.postgresWriter({ url, table: 'orders' }),
        }),
    };
    const idle = {
      partitioner: () => Array(gridSize).fill(null),
      worker: () => batch.taskletStep({ name: 'nothing', run() {} }),
    };
    return [batch.partitionedStep({ name: 'all', gridSize, ...(url ? copying : idle) })];
  },
});
await batch.runJob(job);
