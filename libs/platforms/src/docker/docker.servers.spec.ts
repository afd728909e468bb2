import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { eventually, setUpPodman, startRegistry } from '@millrace/testing';
import { supervisorScript, useLocalPlatform } from '../fixtures/local.js';
import { containerSpec, firstLine, program, run } from '../fixtures/tasks.js';
import { platformContract } from '../platform.contract.js';
import { docker } from './index.js';

const IMAGE = 'localhost/box:1';
let podman;
beforeAll(async () => {
  podman = await setUpPodman();
  await podman.build(IMAGE);
}, 600_000);
afterAll(() => podman?.remove());

const local = useLocalPlatform();
const open = async (runtime = podman.command) =>
  docker.open(
    { type: 'local', connection: { runtime } },
    {
      installationId: 'testing-docker',
      directory: join(local.scratch, 'docker'),
      programsDirectory: dirname(supervisorScript),
      local: await local.open(),
      log: console.error,
    },
  );

function specOf(spec, { deployer, ...overrides } = {}) {
  const [first, script, ...rest] = spec.args;
  return containerSpec(spec, {
    uri: `docker:${IMAGE}`,
    // A runtime carries the two streams apart, so only a task can keep their order.
    args: first === '-c' ? [first, `exec 2>&1; ${script}`, ...rest] : spec.args,
    deployerProperties: {
      'local.docker.containerCommand': spec.command,
      // With an init process, that is the program which starts.
      'local.docker.init': String(!spec.command.startsWith('/no/')),
      ...deployer,
    },
    ...overrides,
  });
}
const shell = (script, overrides) => specOf(program('sh', ['-c', script]), overrides);
const image = (name, overrides) =>
  containerSpec(program(''), { uri: `docker:${name}`, ...overrides });
const containers = async () => (await podman.call('ps', '--all', '--format={{.Names}}')).trim();

describe('Podman', () => platformContract(open, specOf));

describe('a container', () => {
  it('has its limits, and fails truthfully when it runs out of memory', async () => {
    const script = `cd /sys/fs/cgroup; cat memory.max cpu.max memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us 2>/dev/null
      tail /dev/zero`;
    const spec = shell(script, { deployer: { memory: '32', cpu: '500m' } });
    const { exit, output } = await run(await open(), spec);
    expect(output).toMatch(/^33554432\n50000\b/);
    expect(exit).toMatchObject({ signal: 'SIGKILL', failure: 'The container ran out of memory.' });
    expect(await containers()).not.toContain(exit.externalId);
  });

  it('gets secrets, also of several lines, through no command line of the runtime', async () => {
    const [calls, runtime] = ['calls', 'runtime'].map((name) => join(local.scratch, name));
    const recording = `#!/bin/sh\necho "$@" >> ${calls}\nexec ${podman.command} "$@"`;
    writeFileSync(runtime, recording, { mode: 0o755 });
    const secrets = { 'db.password': ' hunter2 #"$x" ', 'tls.secret': 'hunter3\r\n\nend\n' };
    const script = 'printf "[%s]" "$DB_PASSWORD" "$TLS_SECRET" "$MILLRACE_CONTAINER_ORDER"';
    const { output } = await run(await open(runtime), shell(script, { secretProperties: secrets }));
    expect(output).toBe(`[${Object.values(secrets).join('][')}][]`);
    expect(readFileSync(calls, 'utf8')).toContain('create');
    expect(readFileSync(calls, 'utf8')).not.toContain('hunter');

    const { exit } = await run(await open(), shell('true', { env: { DOCKER_HOST: 'a\nb' } }));
    expect(exit.reason).toContain('DOCKER_HOST must be one line');
  });

  it("gets arguments after the image's own command, and writes results as any user", async () => {
    await podman.build('localhost/report:1', ['CMD ["/report", "own"]', 'USER 1234'], {
      report: '#!/bin/sh\necho "$(id -u) $*" > "$MILLRACE_EXIT_MESSAGE_FILE"',
    });
    const platform = await open();
    const args = ['--privileged', 'sh'];
    const { exit } = await run(
      platform,
      image('localhost/report:1', { args, properties: { a: 1 } }),
    );
    expect(exit).toMatchObject({ code: 0, exitMessage: '1234 own --a=1 --privileged sh' });
    const bare = await run(platform, image(IMAGE, { args: ['id'] }));
    expect(bare.exit.reason).toContain('has no ENTRYPOINT or CMD');
  });

  it('is pulled if it is missing, and says so when it cannot be', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'registry-'));
    const { host, stop } = await startRegistry(folder);
    try {
      await podman.call('push', '--tls-verify=false', IMAGE, `${host}/box:1`);
      const platform = await open();
      const pulled = await run(platform, shell('echo pulled', { uri: `docker:${host}/box:1` }));
      expect(pulled.output).toBe('pulled\n');
      const { exit } = await run(platform, shell('true', { uri: `docker:${host}/box:2` }));
      expect(exit.outcome).toBe('not-started');
      expect(exit.reason).toMatch(/box:2 could not be pulled: .*manifest unknown/);
    } finally {
      await stop();
      rmSync(folder, { recursive: true });
    }
  });

  it('is removed when its keeper is killed', async () => {
    const task = await (await open()).start(shell('echo ready; sleep 600'));
    await firstLine(task);
    const records = join(local.directory, 'records');
    const [id] = await (await local.open()).attempts();
    const record = readFileSync(join(records, `${id.executionId}-${id.attempt}`), 'utf8');
    process.kill(Number(/"pid":(\d+)/.exec(record)[1]), 'SIGKILL');
    const exit = await task.exited;
    expect(exit).toMatchObject({ outcome: 'unknown', reason: expect.stringContaining('removed') });
    await eventually(async () => expect(await containers()).not.toContain(exit.externalId));
  });

  it('is kept on request', async () => {
    const deployer = { 'local.docker.delete-container-on-exit': 'false' };
    const { exit } = await run(await open(), shell('true', { deployer }));
    expect(await containers()).toContain(exit.externalId);
  });
});
