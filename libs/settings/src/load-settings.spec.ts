import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeError } from '@millrace/contracts';
import { Command } from 'commander';
import { dataDirectory, loadSettings, settingFlags } from './index.js';

const folder = mkdtempSync(join(tmpdir(), 'settings-'));
const config = join(folder, 'millrace.yml');
afterAll(() => rmSync(folder, { recursive: true }));

function load({ yaml = undefined, argv = [], env = {} }) {
  const command = new Command().allowUnknownOption().allowExcessArguments();
  for (const { flags, description } of settingFlags) command.option(flags, description);
  if (yaml !== undefined) writeFileSync(config, yaml);
  command.parse(yaml === undefined ? argv : ['--config', config, ...argv], { from: 'user' });
  return loadSettings({ flags: command.opts(), properties: command.args, env, cwd: '/srv' });
}

function refusal(sources) {
  try {
    load(sources);
  } catch (error) {
    expect(error.kind).toBe('invalid');
    return describeError(error);
  }
  throw new Error('The settings were accepted');
}

describe("Millrace's own settings", () => {
  it('are safe by default', () => {
    expect(load({})).toMatchObject({
      port: 9393,
      host: '127.0.0.1',
      auth: true,
      token: undefined,
      installPostgres: false,
      dataDir: dataDirectory({ env: {} }),
      secretsDir: join(homedir(), '.millrace/secrets'),
      allowedHosts: [],
      outputLimit: 16 * 1024 * 1024,
      launcherLease: 30_000,
      schedulesEnabled: true,
      platforms: [{ name: 'default', type: 'local', maxConcurrentTasks: 20 }],
    });
  });

  it("rank a flag over a variable over the file over SCDF's name", () => {
    const spring = ['--server.port=4'];
    const yaml = 'port: 3';
    const env = { MILLRACE_PORT: '2' };
    expect(load({ argv: [...spring, '--port', '0'], env, yaml }).port).toBe(0);
    expect(load({ argv: spring, env, yaml }).port).toBe(2);
    expect(load({ argv: spring, env: { MILLRACE_PORT: '' }, yaml }).port).toBe(3);
    expect(load({ argv: spring }).port).toBe(4);
  });

  it('let a variable turn off the token when the flag is absent', () => {
    expect(load({ env: { MILLRACE_AUTH: 'false' } }).auth).toBe(false);
    expect(load({ argv: ['--no-auth'], yaml: 'auth: true' }).auth).toBe(false);
  });

  it.each(['0.0.0.0', '::', '127.0.0.1.example.com'])('refuse --no-auth on %s', (host) => {
    expect(refusal({ argv: ['--no-auth', '--host', host] })).toContain('listen on 127.0.0.1');
  });

  it('take sizes, durations, lists and lists of brokers', () => {
    const yaml = 'output-limit: 1.5KiB\nretention-age: 2d\ninherit-env: [AWS_*, TZ]\ntoken: ~';
    const brokerUrl = 'kafka://a:9092,b:9092';
    const argv = ['--allowed-hosts', 'a, b', '--broker-url', brokerUrl];
    expect(load({ yaml, argv })).toMatchObject({
      outputLimit: 1536,
      retentionAge: 172_800_000,
      inheritEnv: ['AWS_*', 'TZ'],
      allowedHosts: ['a', 'b'],
      token: undefined,
      brokerUrl,
    });
  });

  it('start a relative path from the file that gives it, or else from the working directory', () => {
    expect(load({ yaml: 'data-dir: data', argv: ['--secrets-dir', 'keys'] })).toMatchObject({
      dataDir: join(folder, 'data'),
      secretsDir: '/srv/keys',
    });
  });

  it('are read from a file with a byte-order mark and CRLF, named by MILLRACE_CONFIG', () => {
    writeFileSync(config, '\uFEFFport: 1\r\nhost: "::1"\r\n');
    expect(load({ env: { MILLRACE_CONFIG: config } })).toMatchObject({ port: 1, host: '::1' });
  });

  it('keep the keys and values of common properties as written', () => {
    const yaml =
      'common-properties:\n  a.Mixed_Case: 1.10\n  b: {c: 007, d: no, e: [x, y]}\n  f: ${secret:F}';
    expect(load({ yaml }).commonProperties).toEqual({
      'a.Mixed_Case': '1.10',
      'b.c': '007',
      'b.d': 'no',
      'b.e[0]': 'x',
      'b.e[1]': 'y',
      f: '${secret:F}',
    });
  });

  it('give each platform its own limit, or else the common one', () => {
    const yaml = `
      max-concurrent-tasks: 7
      platforms:
        default: {max-concurrent-tasks: 3}
        big: {description: Large, max-concurrent-tasks: 2, deployer-properties: {timeout: 1h}}
        plain:`;
    expect(load({ yaml }).platforms).toMatchObject([
      { name: 'default', maxConcurrentTasks: 3 },
      { description: 'Large', maxConcurrentTasks: 2, deployerProperties: { timeout: '1h' } },
      { name: 'plain', maxConcurrentTasks: 7 },
    ]);
    const { platforms } = load({ yaml, argv: ['--max-concurrent-tasks', '5'] });
    expect(platforms.map((platform) => platform.maxConcurrentTasks)).toEqual([5, 2, 5]);
  });

  it.each([
    ['prot: 1', /"prot" in .*millrace.yml is not a setting.\nWrite it as "port"/],
    ['colour: red', /"colour".*\nUse one of: port, host/],
    ['platform: {a: {type: local}}', /Write it as "platforms"/],
    ['platforms: {a: {descripton: x}}', /"platforms.a.descripton".*\n.*"description"/],
    ['platforms: {a: {type: nomad}}', /local or kubernetes or cloudfoundry/],
    ['platforms: {a: {type: cloudfoundry, connection: {org: o}}}', /"a" has no url, space/],
    ['platforms: {a: {type: kubernetes, connection: {namspace: o}}}', /Write it as "namespace"/],
    ['platforms: {a: {type: kubernetes, user: nobody}}', /only a local one can/],
    ['platforms: [a, b]', /is a section/],
    ['port: 70000', /"port" in .*millrace.yml.*"70000".*\n.*0 to 65535/],
    ['token: ${UNSET}', /needs the variable UNSET/],
    ['port: [1, 2]', /is a list/],
    ['host: localhost:9393', /no scheme or port/],
    ['launcher-lease: soon', /such as 30s/],
    ['port: 1\nport: 2', /line 2 is malformed \(duplicate key\)/],
    ['a: &a {b: *a}', /nests more than/],
    ['maven.remote-repositories.a.auth.username: u', /remote-repositories.a.url/],
  ])('refuse %j with the fix', (yaml, message) => {
    expect(refusal({ yaml })).toMatch(message);
  });

  it.each([
    { yaml: 'database-url: mysql://me:hunter2@db/x' },
    { yaml: 'databse-url: postgres://me:hunter2@db/x' },
    { yaml: 'token: "hunter2' },
    { yaml: 'token: *hunter2' },
    { yaml: 'token:hunter2' },
    { env: { MILLRACE_TOKEN: 'hunter2 x' } },
    { env: { SPRING_APPLICATION_JSON: '{"password": "hunter2"' } },
    { argv: ['--tokn=hunter2'] },
    { argv: ['hunter2'] },
  ])('refuse %j without printing the password', (sources) => {
    expect(refusal(sources)).not.toContain('hunter2');
  });

  it('refuse an empty flag and a missing file', () => {
    expect(refusal({ argv: ['--data-dir', ''] })).toContain('"--data-dir"');
    expect(refusal({ argv: ['--config', 'absent.yml'] })).toContain('Cannot read /srv/absent.yml');
  });

  it('are all in the manual', () => {
    const manual = readFileSync(join(__dirname, '../../../docs/settings.md'), 'utf8');
    const flags = settingFlags.map(({ flags }) => flags.split(' ')[0]);
    expect(flags.filter((flag) => !manual.includes(`\`${flag}`))).toEqual([]);
  });
});

describe("SCDF's settings", () => {
  const expected = {
    port: 8080,
    autoCreateTaskDefinitions: true,
    commonProperties: { 'db.url': '1.10' },
    platforms: [
      { name: 'big', maxConcurrentTasks: 4, deployerProperties: { 'local.javaOpts': '-Xmx1g' } },
    ],
    maven: { remoteRepositories: [{ id: 'corp', url: 'https://corp.test', password: 'a=b' }] },
  };

  it('are read from nested and dotted YAML in several documents', () => {
    const yaml = `
server: {port: 1}
logging.level.root: info
debug: true
spring:
  datasource: {url: '\${UNSET}'}
  cloud.dataflow:
    applicationProperties: {task: {db.url: 1.10}, stream: {other: x}}
    task:
      autocreate-task-definitions: true
      platform.local.accounts:
        "[big]": {maximum-concurrent-tasks: 4, java-opts: -Xmx1g}
---
server.port: \${PORT:8080}
maven.remote_repositories.corp: {url: 'https://corp.test', auth.password: '\${CORP}'}
---
spring.config.activate.on-profile: cloud
server.port: 2
`;
    expect(load({ yaml, env: { CORP: 'a=b' } })).toMatchObject(expected);
    expect(load({ yaml, env: { CORP: '', SPRING_PROFILES_ACTIVE: 'cloud' } }).port).toBe(2);
  });

  it('are read from the command line', () => {
    const argv = [
      '--server.port=8080',
      '--spring.cloud.dataflow.task.autoCreateTaskDefinitions=true',
      '--spring.cloud.dataflow.application-properties.task.db.url=1.10',
      '--spring.cloud.dataflow.task.platform.local.accounts[big].maximumConcurrentTasks=4',
      '--spring.cloud.dataflow.task.platform.local.accounts.big.javaOpts=-Xmx1g',
      '--maven.remote-repositories.corp.url=https://corp.test',
      '--maven.remote-repositories.corp.auth.password=a=b',
    ];
    expect(load({ argv, env: { SERVER_PORT: '1' } })).toMatchObject(expected);
  });

  it('are read from variables and SPRING_APPLICATION_JSON', () => {
    const env = {
      SERVER_PORT: '1',
      SPRING_CLOUD_DATAFLOW_TASK_AUTO_CREATE_TASK_DEFINITIONS: 'true',
      SPRING_CLOUD_DATAFLOW_APPLICATIONPROPERTIES_TASK_DB_URL: '1.10',
      SPRING_CLOUD_DATAFLOW_TASK_PLATFORM_LOCAL_ACCOUNTS_BIG_MAXIMUMCONCURRENTTASKS: '4',
      SPRING_CLOUD_DATAFLOW_TASK_PLATFORM_LOCAL_ACCOUNTS_BIG_JAVA_OPTS: '-Xmx1g',
      MAVEN_REMOTEREPOSITORIES_CORP_URL: 'https://corp.test',
      MAVEN_OPTS: '-Xmx2g',
      SPRING_APPLICATION_JSON:
        '{"server":{"port":8080},"maven.remoteRepositories":{"corp":{"auth":{"password":"a=b"}}}}',
    };
    expect(load({ env })).toMatchObject(expected);
  });

  it("give Maven's proxy and policies", () => {
    const yaml = `
      maven:
        offline: true
        proxy: {host: proxy.test, port: 3128, non-proxy-hosts: 'a|*.b', auth.username: me}
        remote-repositories.corp: {url: 'https://corp.test', snapshot-policy.enabled: false}`;
    expect(load({ yaml }).maven).toMatchObject({
      offline: true,
      proxy: { url: 'http://proxy.test:3128', nonProxyHosts: ['a', '*.b'], username: 'me' },
      remoteRepositories: [{ releases: true, snapshots: false }],
    });
  });

  it("give clusters' accounts, with the connection apart from the deployer properties", () => {
    const yaml = `
      spring.cloud.dataflow.task.platform:
        kubernetes.accounts.prod:
          namespace: batch
          maximumConcurrentTasks: 7
          fabric8: {masterUrl: 'https://k8s.test', oauth-token: '\${TOKEN}', httpProxy: unused}
          limits.memory: 1Gi
        cloudfoundry.accounts.pcf:
          connection: {url: 'https://cf.test', org: o, space: s, skipSslValidation: true}
          deployment: {memory: 512m, maximumConcurrentTasks: 3}
      platforms:
        prod: {connection: {context: east}, database-address: 'db.test:5432'}`;
    const [prod, pcf] = load({ yaml, env: { TOKEN: 't0' } }).platforms;
    expect(prod).toMatchObject({
      type: 'kubernetes',
      maxConcurrentTasks: 7,
      databaseAddress: 'db.test:5432',
      refuseChangeWhileRunning: false,
    });
    expect([prod.connection, prod.deployerProperties]).toEqual([
      { namespace: 'batch', context: 'east', masterUrl: 'https://k8s.test', oauthToken: 't0' },
      { 'kubernetes.limits.memory': '1Gi' },
    ]);
    expect(pcf).toMatchObject({ maxConcurrentTasks: 3, refuseChangeWhileRunning: true });
    expect([pcf.connection, pcf.deployerProperties]).toEqual([
      { url: 'https://cf.test', org: 'o', space: 's', skipSslValidation: true },
      { 'cloudfoundry.memory': '512m' },
    ]);
  });

  it('give the logins of registries', () => {
    const key = '--spring.cloud.dataflow.container.registry-configurations.corp';
    const argv = [`${key}.user=ada`, `${key}.secret=right`];
    expect(load({ argv: [...argv, `${key}.registryHost=images.test`] }).registries).toEqual([
      { host: 'images.test', username: 'ada', password: 'right' },
    ]);
    expect(refusal({ argv })).toContain('has no host');
  });

  it('are refused when two types of account share a name', () => {
    const argv = ['local', 'kubernetes'].map(
      (type) => `--spring.cloud.dataflow.task.platform.${type}.accounts.prod.cpu=1`,
    );
    expect(refusal({ argv })).toMatch(/"prod" is both local and kubernetes/);
  });
});
