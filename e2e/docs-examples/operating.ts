import { readFileSync } from 'node:fs';
import {
  createCertificate,
  createTestDatabase,
  eventually,
  freePorts,
  query,
} from '@millrace/testing';
import { loadSettings } from '@millrace/settings';
import { parseBrokerUrl } from '../../libs/broker/src/remote/broker-url.js';
import { adapt } from './examples.js';
import type { Reader, Tour } from './reader.js';

const settingsOf = (reader: Reader, yaml, env = {}) =>
  loadSettings({ flags: { config: reader.write('millrace.yaml', yaml) }, env });

/** Runs a second server until it is ready. */
async function startsUp(reader: Reader, commands, env = {}) {
  const own = { MILLRACE_DATA_DIR: reader.path('second'), MILLRACE_PORT: '0', ...env };
  const run = reader.begin(commands, own);
  await Promise.race([run.ended, eventually(() => expect(run.output).toContain('ready at'))]);
  await reader.shell('millrace down', own);
  expect(run.output).toContain('ready at');
}

const TAKEOVER = {
  cannotRun: 'It needs a database that SCDF made; takeover.servers.spec.ts runs it on one',
};

export const OPERATING_TOURS: Record<string, Tour> = {
  'docs/definitions-as-code.md': {
    'environments:': (code, reader) => reader.write('pipelines/all.yaml', code),
    async 'millrace apply'(code, reader) {
      await reader.shell(code);
      expect(readFileSync(reader.path('everything.yaml'), 'utf8')).toContain('--bucket=reports\n');
      expect(await reader.shell('millrace apply -f everything.yaml')).toContain('5 unchanged');
    },
    async 'Nothing was changed'(code, reader) {
      const never = `schedules:\n  - { name: never, task: nightly, expression: '0 0 31 4 *' }`;
      reader.write('pipelines/nightly.yaml', '\n'.repeat(7) + never);
      expect(await reader.shell('! millrace apply -f pipelines')).toContain(code);
    },
  },

  'docs/settings.md': {
    'common-properties:'(code, reader) {
      expect(settingsOf(reader, code, { DB_PASSWORD: 'db', REPO_PASSWORD: 'repo' })).toMatchObject({
        databaseUrl: 'postgres://millrace:db@db.example.com/millrace',
        commonProperties: { 'warehouse.password': '${secret:WAREHOUSE}' },
        platforms: [{ name: 'default' }, { name: 'heavy', maxConcurrentTasks: 2 }],
      });
    },
  },

  'docs/platforms.md': {
    'context: production'(code, reader) {
      expect(settingsOf(reader, code).platforms).toMatchObject([
        { name: 'default', type: 'local' },
        { name: 'production', type: 'kubernetes', maxConcurrentTasks: 200 },
      ]);
    },
  },

  'docs/kubernetes.md': {
    'type: kubernetes'(code, reader) {
      expect(settingsOf(reader, code).platforms).toMatchObject([
        { name: 'default', type: 'kubernetes' },
      ]);
    },
    'task launch report': { cannotRun: 'It needs a cluster that runs an image from a registry' },
    'helm install': { cannotRun: "It needs a cluster, and Millrace's image in a registry" },
  },

  'docs/cloud-foundry.md': {
    'type: cloudfoundry'(code, reader) {
      expect(settingsOf(reader, code, { CF_PASSWORD: 'hush' }).platforms).toContainEqual(
        expect.objectContaining({
          name: 'pcf',
          connection: expect.objectContaining({ password: 'hush' }),
        }),
      );
    },
    'millrace doctor': { cannotRun: 'It needs a Cloud Foundry' },
  },

  'docs/docker.md': {
    'task launch report': { cannotRun: 'It needs Docker, and an image in a registry' },
    podman(code, reader) {
      expect(settingsOf(reader, code).platforms).toMatchObject([
        { connection: { runtime: 'podman' } },
      ]);
    },
    'registry-configurations'(code, reader) {
      const settings = settingsOf(reader, code, { REGISTRY_PASSWORD: 'hush' });
      expect(JSON.stringify(settings)).toMatch(/^(?=.*images\.example\.com).*"hush"/);
    },
  },

  'docs/promises.md': {
    'test:chaos': { cannotRun: 'A campaign takes many minutes, and has a short round of its own' },
  },

  'docs/security.md': {
    async 'token create'(code, reader) {
      expect(await reader.shell(code)).toMatch(/billing-ci.*VIEW, ?DEPLOY.*billing-\*/);
    },
    'oidc-issuer'(code, reader) {
      expect(settingsOf(reader, code, { OIDC_SECRET: 'hush' })).toMatchObject({
        oidcClientSecret: 'hush',
        oidcRolesClaim: 'realm_access.roles',
      });
    },
    'user: jobs'(code, reader) {
      expect(settingsOf(reader, code).platforms).toMatchObject([{ name: 'default', user: 'jobs' }]);
    },
  },

  'docs/brokers.md': {
    async 'amqps://'(code, reader) {
      const { cert } = await createCertificate(reader.home);
      const urls = adapt(code, { '/etc/ssl/company.pem': cert }).trim().split('\n');
      expect(urls.map((url) => parseBrokerUrl(url).hosts.length)).toEqual([2, 2]);
    },
  },

  'docs/services.md': {
    async 'millrace serve gateway'(code, reader) {
      const { port, registry, launcher } = await freePorts('port', 'registry', 'launcher');
      const lines = adapt(code, {
        'postgres://millrace:s3cret@db/millrace': await createTestDatabase(),
        'amqp://millrace:s3cret@rabbit': '',
        'gateway:9393': `127.0.0.1:${port}`,
        '0.0.0.0': `127.0.0.1 --port ${port}`,
        9401: registry,
        9402: launcher,
      });
      // Each service is meant for a terminal of its own.
      const env = { MILLRACE_DATA_DIR: reader.path('apart') };
      const exports = lines.match(/^export .*/gm).join('\n');
      const services = lines
        .match(/^millrace .*/gm)
        .map((line) => reader.begin(`${exports}\n${line}`, env));
      try {
        for (const each of [port, registry, launcher]) {
          const url = `http://127.0.0.1:${each}/management/health/readiness`;
          await eventually(async () => expect((await fetch(url)).status).toBe(200));
        }
        expect(await reader.shell(`${exports}\nmillrace app list`, env)).toContain('timestamp');
      } finally {
        await Promise.all(services.map((service) => service.interrupt()));
        await reader.shell('millrace down', env);
      }
    },
    'docker compose': {
      cannotRun: 'It needs Docker; services-compose.servers.spec.ts runs the file as processes',
    },
  },

  'docs/database.md': {
    async psql(code, reader) {
      const { port, password } = JSON.parse(
        readFileSync(reader.path('.millrace/postgres/connection.json'), 'utf8'),
      );
      const [, host, user, database] = /--host (\S+) --port PORT --username (\S+) (\S+)/.exec(code);
      // A PostgreSQL that Millrace installed for itself puts no psql on the PATH.
      const url = `postgres://${user}:${password}@${host}:${port}/${database}`;
      expect(await query(url, 'SELECT count(*) FROM task_execution')).toHaveLength(1);
    },
    async MILLRACE_DATABASE_URL(code, reader) {
      const theirs = 'postgresql://millrace:PASSWORD@db.example.com:5432/millrace';
      const ours = (await createTestDatabase()).replace(/^\w+/, 'postgresql');
      await startsUp(reader, adapt(code, { [theirs]: ours }));
    },
  },

  'docs/retention.md': {
    '--retention-age': async (code, reader) =>
      startsUp(reader, code, { MILLRACE_DATABASE_URL: await createTestDatabase() }),
    'already complete': { cannotRun: 'It is a message, which the retention specs provoke' },
  },

  'docs/migrating-from-scdf.md': { '--dry-run': TAKEOVER, 'scdf --time-zone': TAKEOVER },

  'docs/backup.md': {
    async 'millrace backup'(code, reader) {
      await reader.task('kept');
      await reader.shell(code);
      await reader.server.up();
      expect((await reader.server.run({ name: 'kept' })).state).toBe('completed');
    },
  },
};
