import { query } from '@millrace/testing';
import { adapt, exampleWith } from './examples.js';
import type { Tour } from './reader.js';

const ORDERS = 'id,total,placed\n1,9.5,2027-01-01\n2,0,2027-01-02\n3,4,2027-01-03\n';
const IMPORTS = `import { chunkStep, defineJob, iterableReader, jobHarness, keyRangePartitioner,
  partitionedStep, postgresReader, postgresWriter, runJob, taskletStep } from 'millrace/batch';`;

const idsIn = async (url, table) =>
  (await query(url, `SELECT id FROM ${table} ORDER BY id`)).map(({ id }) => id);

export const BATCH_TOURS: Record<string, Tour> = {
  'docs/batch.md': {
    async '// import-orders.ts'(code, reader) {
      await query(reader.shop, 'CREATE TABLE orders (id int, total numeric, placed date)');
      await reader.task('import', reader.write('import-orders.ts', code));
      const args = [`--file=${reader.write('first.csv', ORDERS)}`, `--target=${reader.shop}`];
      expect((await reader.server.run({ name: 'import', args })).state).toBe('completed');
      expect(await idsIn(reader.shop, 'orders')).toEqual([1, 3]);
    },
    async 'node import-orders.ts'(code, reader) {
      await reader.shell(
        adapt(code, {
          '/data/orders.csv': reader.write('orders.csv', ORDERS),
          'postgres://localhost/shop': reader.shop,
        }),
      );
      expect(await idsIn(reader.shop, 'orders')).toEqual([1, 1, 3, 3]);
    },
    async sendMail(code, reader) {
      const program = `${IMPORTS}
        for (const kind of ['empty', 'good', 'bad']) {
          const [isEmpty, sendMail, reader] = [() => kind === 'empty', () => {}, iterableReader([1])];
          const writer = () => { if (kind === 'bad') throw new Error('No room'); };
          const job = defineJob({ name: 'flow', ${code.replace(/;\n$/, '')} });
          const { status, steps } = await jobHarness(job).run({});
          console.log(kind, status, steps.length);
        }`;
      expect(await reader.shell(`node ${reader.write('flow.mjs', program)}`)).toMatch(
        /empty COMPLETED 1[^]*good COMPLETED 2[^]*bad FAILED 3/,
      );
    },
    async jobHarness(code, reader) {
      const job = adapt(exampleWith('docs/batch.md', '// import-orders.ts'), {
        'runJob }': 'jobHarness }',
        'await runJob(job);': `const target = '${reader.shop}';`,
      });
      const file = reader.write('test.mjs', job + code);
      expect(await reader.shell(`! node ${file}`)).toMatch(/already complete/);
      expect(await idsIn(reader.shop, 'orders')).toEqual([1, 1, 1, 3, 3, 3]);
    },
  },

  'docs/batch-partitioning.md': {
    async partitionedStep(code, reader) {
      await query(
        reader.shop,
        `DROP TABLE IF EXISTS orders;
         CREATE TABLE orders AS SELECT generate_series(1, 3) AS id; CREATE TABLE archive (id int)`,
      );
      const program = `${IMPORTS}
        const parameters = { url: 'string' };
        await runJob(defineJob({ name: 'archive', parameters, ${code.replace(/;\n$/, '')} }));`;
      await reader.task('archive', reader.write('archive.ts', program));
      await reader.server.run({ name: 'archive', args: [`--url=${reader.shop}`] });
      expect(await idsIn(reader.shop, 'archive')).toEqual([1, 2, 3]);
    },
  },

  'docs/batch-apps.md': {
    async 'csv-to-postgres'(code, reader) {
      await reader.shell(adapt(code, { '/data/orders.csv': reader.write('orders.csv', ORDERS) }));
      expect((await reader.resultOf('load')).log).toContain('written 3');
    },
  },
};
