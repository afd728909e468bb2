import { TestServer } from '@millrace/testing';

let server;
afterEach(() => server.stop());

it('runs a pipeline with a load at every start', async () => {
  server = await TestServer.start({ args: ['--example'], privateDatabase: true });
  const loaded = /load +completed .*written 5[^]*finish +completed[^]*completed with exit code 0/;
  expect(server.process.stdout).toMatch(loaded);
  await server.process.kill('SIGTERM');
  await server.up();
  expect(server.process.stdout).toMatch(loaded);
  expect(await server.client.tasks.history('millrace-example')).toHaveLength(1);
});

it('leaves the load out, and says so, where there is no scratch database', async () => {
  server = await TestServer.start({ args: ['--example'] });
  expect(server.process.stdout).toMatch(
    /load is left out[^]*jobs +completed[^]*completed with exit code 0/,
  );
});
