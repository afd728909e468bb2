import { existsSync } from 'node:fs';
import { eventually, TestServer } from '@millrace/testing';

it('removes old executions with their logs and folders, and leaves running work', async () => {
  const options = { args: [] as string[] };
  const server = await TestServer.start(options);
  try {
    await server.script('brief', 'pwd');
    await server.script('long', 'exec sleep 600');
    await server.client.apps.register({ type: 'task', name: 'absent', uri: 'file:///no/such/app' });
    await server.client.tasks.create({ name: 'absent', definition: 'absent' });
    const { executionId: running } = await server.client.tasks.launch({ name: 'long' });
    const failed = await server.run({ name: 'absent' });
    const old = await server.run({ name: 'brief' });
    expect(failed.state).toBe('failed');

    await server.process.kill('SIGINT');
    options.args.push('--retention-age', '1s');
    await server.up();

    await eventually(async () => {
      const { items } = await server.client.executions.list();
      expect(items).toMatchObject([{ executionId: running, state: 'running' }]);
      expect(existsSync(old.log.trim())).toBe(false);
      const audit = await server.client.auditRecords({ actions: ['DELETE'] });
      expect(audit.items[0].createdBy).toBe('retention');
    });
  } finally {
    await server.stop();
  }
});
