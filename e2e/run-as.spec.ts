import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MillraceClient } from '@millrace/client';
import { createTestDatabase, CommandRun, eventually, TestServer } from '@millrace/testing';

const folder = mkdtempSync(join(tmpdir(), 'millrace-run-as-'));
afterAll(() => rmSync(folder, { recursive: true }));

function configFor(user) {
  writeFileSync(
    join(folder, 'millrace.yaml'),
    `platforms: { default: { user: ${user} }, trusted: {} }`,
  );
  return ['--config', join(folder, 'millrace.yaml')];
}

async function refusalOf(user) {
  const args = ['up', '--port', '0', '--data-dir', join(folder, 'data'), ...configFor(user)];
  return (
    await new CommandRun(args, { MILLRACE_DATABASE_URL: await createTestDatabase() }).finished
  ).stderr;
}

// Only root can change user, so what there is to show depends on who runs the tests.
if (process.geteuid() !== 0) {
  it("refuses to start rather than run a platform's tasks as the wrong user", async () => {
    expect(await refusalOf('nobody')).toContain('only root can change user');
  });
} else {
  it('refuses to start with a user that does not exist', async () => {
    expect(await refusalOf('no-such-user')).toContain('there is no such user');
  });

  it("runs a downloaded app as the platform's user, who cannot read the data directory", async () => {
    const server = await TestServer.start({ args: configFor('nobody') });
    const script = `#!/bin/sh
      id -un > /dev/stderr; pwd; touch litter
      echo "token=$(cat ${server.dataDir}/token 2>/dev/null || echo denied)" >> "$MILLRACE_OUTPUTS_FILE"`;
    const site = createServer((_, response) => response.end(script)).listen(0, '127.0.0.1');
    try {
      await once(site, 'listening');
      await server.client.apps.register({
        type: 'task',
        name: 'guest',
        uri: `http://127.0.0.1:${site.address().port}/guest.sh`,
      });
      await server.client.tasks.create({ name: 'guest', definition: 'guest' });
      const { executionId, state, outputs, log } = await server.run({ name: 'guest' });
      const [user, directory] = log.split('\n');
      expect({ state, user, outputs }).toEqual({
        state: 'completed',
        user: 'nobody',
        outputs: { token: 'denied' },
      });
      expect(existsSync(join(directory, 'litter'))).toBe(true);
      await eventually(async () => {
        await server.client.executions.cleanUp([executionId]);
        expect(existsSync(join(directory, '..'))).toBe(false);
      });

      const { token } = await server.client.access.createToken({
        name: 'launcher',
        roles: ['DEPLOY'],
      });
      const elsewhere = {
        name: 'guest',
        deploymentProps: { 'spring.cloud.dataflow.task.platformName': 'trusted' },
      };
      await expect(
        new MillraceClient({ url: server.url, token }).tasks.launch(elsewhere),
      ).rejects.toThrow(/as another user/);
    } finally {
      site.close();
      await server.stop();
    }
  });
}
