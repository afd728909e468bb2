import { chmodSync, chownSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPrivatePostgres, stopPrivatePostgres } from '@millrace/private-postgres';
import { Database } from '@millrace/store';
import { createCertificate, eventually, query, TestServer } from '@millrace/testing';

const folder = mkdtempSync(join(tmpdir(), 'millrace-tls-'));
let url, authority, stranger;

beforeAll(async () => {
  ({ url } = await startPrivatePostgres({ directory: folder, install: 'now', log: () => {} }));
  const data = join(folder, 'cluster');
  const { cert, key } = await createCertificate(data);
  const { uid, gid } = statSync(data);
  chownSync(key, uid, gid);
  chmodSync(key, 0o600);
  authority = cert;
  stranger = await createCertificate(mkdtempSync(join(folder, 'stranger-')));
  await query(url, "ALTER SYSTEM SET ssl_cert_file = 'cert.pem'");
  await query(url, "ALTER SYSTEM SET ssl_key_file = 'key.pem'");
  await query(url, 'ALTER SYSTEM SET ssl = on');
  writeFileSync(join(data, 'pg_hba.conf'), 'hostssl all all 127.0.0.1/32 scram-sha-256\n');
  await query(url, 'SELECT pg_reload_conf()');
  await eventually(() => expect(query(url, 'SELECT')).rejects.toThrow('no encryption'));
}, 300_000);
afterAll(async () => {
  await stopPrivatePostgres(folder);
  rmSync(folder, { recursive: true });
});

const opening = async (parameters) => (await Database.open(`${url}?${parameters}`)).close();

it('encrypts without a check under sslmode=require', async () => {
  await expect(opening('sslmode=require')).resolves.toBeUndefined();
});

it('refuses a certificate that its authority did not sign', async () => {
  for (const parameters of [
    'sslmode=verify-full',
    'sslrootcert=system',
    `sslmode=verify-full&sslrootcert=${stranger.cert}`,
    `sslmode=require&sslrootcert=${stranger.cert}`,
  ])
    await expect(opening(parameters)).rejects.toThrow('self-signed certificate');
});

it('runs the server and a batch job under sslmode=verify-full', async () => {
  const env = { MILLRACE_DATABASE_URL: `${url}?sslmode=verify-full&sslrootcert=${authority}` };
  const server = await TestServer.start({ privateDatabase: true, env });
  try {
    await server.client.tasks.create({ name: 'job', definition: 'timestamp-batch' });
    const { state, log, jobExecutionIds } = await server.run({ name: 'job' });
    expect({ state, log }).toMatchObject({ state: 'completed' });
    expect(jobExecutionIds).not.toEqual([]);
  } finally {
    await server.stop();
  }
});
