// The job under test. `--from` and `--to` are each a CSV file's path, or the word "table".
import * as batch from 'millrace/batch';

const columns = {
  id: 'integer',
  customer: 'text',
  email: 'text',
  country: 'text',
  quantity: 'integer',
  price: 'decimal',
  placed: 'date',
  note: 'text',
};

const job = batch.defineJob({
  name: 'orders',
  repeatable: true,
  parameters: { from: 'string', to: 'string', url: 'string', chunkSize: 'integer' },
  steps: ({ from, to, url, chunkSize }) => [
    batch.chunkStep({
      name: 'copy',
      chunkSize,
      reader:
        from === 'table'
          ? batch.postgresReader({ url, table: 'source_orders', key: 'id' })
          : batch.csvReader({ file: from, columns }),
      process: (order) =>
        order.quantity > 0 ? { ...order, email: order.email.toLowerCase() } : null,
      writer:
        to === 'table'
          ? batch.postgresWriter({ url, table: 'orders' })
          : batch.csvWriter({ file: to }),
    }),
  ],
});
await batch.runJob(job);
