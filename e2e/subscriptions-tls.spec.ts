// Webhooks and mail over TLS, to servers whose authority the event subscriber does and does not know.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createCertificate, eventually, TestServer } from '@millrace/testing';
import { SMTPServer } from 'smtp-server';
import { startWebhooks } from './fixtures/webhook.js';

const folder = mkdtempSync(join(tmpdir(), 'millrace-tls-'));
const cleanUps = [];
let known, unknown;
let count = 0;

async function newCertificate() {
  const { cert, key } = await createCertificate(mkdtempSync(join(folder, 'ca-')));
  return { file: cert, tls: { cert: readFileSync(cert), key: readFileSync(key) } };
}

beforeAll(async () => ([known, unknown] = await Promise.all([newCertificate(), newCertificate()])));
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
afterAll(() => rmSync(folder, { recursive: true }));

async function startServer(env) {
  const server = await TestServer.start({ env: { NODE_EXTRA_CA_CERTS: known.file, ...env } });
  cleanUps.push(() => server.stop());
  return server;
}

/** Has the action taken once, and gives a function that reads why it became a dead letter. */
async function act({ client: { events } }: TestServer, action) {
  const name = `alert${count++}`;
  await events.subscriptions.create({ name, destination: name, maxAttempts: 1, action });
  await events.publish(name, { body: '{}' });
  const subscription = await events.subscriptions.get(name);
  return async () => JSON.stringify(await events.deadLetters.list(subscription));
}

async function startMailServer(options) {
  const seen = [];
  const smtp = new SMTPServer({
    ...options,
    disableReverseLookup: true,
    onAuth({ username }, { secure }, done) {
      seen.push({ login: username, secure });
      done(null, { user: username });
    },
    onData(stream, { secure }, done) {
      seen.push({ mail: true, secure });
      stream.resume().on('end', done);
    },
  });
  // A client that distrusts the certificate hangs up in the handshake.
  smtp.on('error', () => undefined);
  await once(smtp.listen(0, '127.0.0.1'), 'listening');
  cleanUps.push(() => smtp.close());
  return { smtp, seen, host: `127.0.0.1:${(smtp.server.address() as { port: number }).port}` };
}

it.each([
  ['smtps', true],
  ['smtp', false],
])('mails by %s:// over TLS, and only to a server that it trusts', async (scheme, secure) => {
  const { smtp, seen, host } = await startMailServer({ ...known.tls, secure });
  const server = await startServer({ MILLRACE_SMTP_URL: `${scheme}://me:pw@${host}` });
  const action = { type: 'mail', to: ['ops@example.com'] };
  await act(server, action);
  const delivered = [
    { login: 'me', secure: true },
    { mail: true, secure: true },
  ];
  await eventually(() => expect(seen).toEqual(delivered));

  smtp.updateSecureContext(unknown.tls);
  const deadLetters = await act(server, action);
  await eventually(async () => expect(await deadLetters()).toMatch(/self-signed certificate/));
  expect(seen).toEqual(delivered);
});

it('calls only a trusted webhook, and with requireTLS gives no login in the clear', async () => {
  const { seen, host } = await startMailServer({ disabledCommands: ['STARTTLS'] });
  const server = await startServer({ MILLRACE_SMTP_URL: `smtp://me:pw@${host}?requireTLS=true` });
  const [trusted, stranger] = await Promise.all([known.tls, unknown.tls].map(startWebhooks));
  cleanUps.push(trusted.close, stranger.close);

  await act(server, trusted.action('/'));
  const refusedCalls = await act(server, stranger.action('/'));
  const refusedMail = await act(server, { type: 'mail', to: ['ops@example.com'] });
  await eventually(async () => {
    expect(trusted.at('/')).toHaveLength(1);
    expect(await refusedCalls()).toMatch(/self-signed certificate/);
    expect(await refusedMail()).toMatch(/STARTTLS/);
  });
  expect([stranger.at('/'), seen]).toEqual([[], []]);
});
