import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { query, TestServer } from '@millrace/testing';

let server;
beforeAll(async () => (server = await TestServer.start({ privateDatabase: true })));
afterAll(() => server.stop());

const urlOf = (database) =>
  readFileSync(join(server.dataDir, `${database}-database-url`), 'utf8').trim();

it('loads a file into the scratch database, and fails the task that would load it again', async () => {
  const file = join(server.folder, 'people.csv');
  writeFileSync(file, 'id;name\r\n1;Zoë\r\n');
  const definition = `csv-to-postgres --file=${file} --table=people`;
  await server.cli('task', 'create', 'load', '--definition', definition);
  expect(await server.run({ name: 'load', args: ['--create-table'] })).toMatchObject({
    state: 'completed',
  });
  expect(await server.run({ name: 'load' })).toMatchObject({
    state: 'failed',
    log: expect.stringMatching(/already complete/),
  });
  expect(await query(urlOf('scratch'), 'TABLE people')).toEqual([{ id: '1', name: 'Zoë' }]);
});

it('resumes a killed job in the next attempt of its task', async () => {
  const output = join(server.folder, 'numbers.jsonl');
  const library = join(__dirname, '../dist/batch.js');
  const script = `// A millrace/batch job that kills itself halfway through its first attempt.
    import(${JSON.stringify(library)}).then((batch) => batch.runJob(batch.defineJob({
      name: 'fragile', repeatable: true,
      steps: [batch.chunkStep({
        name: 'copy', chunkSize: 1, reader: batch.iterableReader([1, 2, 3, 4]),
        process: async (n) =>
          n === 3 && process.env.MILLRACE_ATTEMPT === '1' ? process.kill(process.pid, 'SIGKILL') : n,
        writer: batch.jsonLinesWriter({ file: ${JSON.stringify(output)} }),
      })],
    })));`;
  await server.script('fragile', script, 'js');
  const deploymentProps = {
    'deployer.fragile.retries': '1',
    'deployer.fragile.retry-backoff': '10ms',
  };
  expect(await server.run({ name: 'fragile', deploymentProps })).toMatchObject({
    state: 'completed',
  });
  expect(readFileSync(output, 'utf8')).toBe('1\n2\n3\n4\n');
  expect(
    await query(
      urlOf('batch'),
      `SELECT status, write_count::int FROM native_batch_step_execution
       WHERE step_name = 'copy' ORDER BY step_execution_id`,
    ),
  ).toEqual([
    { status: 'FAILED', write_count: 2 },
    { status: 'COMPLETED', write_count: 2 },
  ]);
});
