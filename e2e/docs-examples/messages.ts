import { createHmac, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { runInNewContext } from 'node:vm';
import { eventually, freePorts, query } from '@millrace/testing';
import { SMTPServer } from 'smtp-server';
import { startWebhooks } from '../fixtures/webhook.js';
import { adapt, exampleWith } from './examples.js';
import type { Reader, Tour } from './reader.js';

const logged = (reader: Reader, stream, words) =>
  eventually(async () =>
    expect(await (await reader.server.fetch(`/streams/logs/${stream}`)).text()).toContain(words),
  );
const post = (port, body) =>
  eventually(async () => {
    const init = { method: 'POST', headers: { 'Content-Type': 'application/json' } };
    const { status } = await fetch(`http://127.0.0.1:${port}`, {
      ...init,
      body: JSON.stringify(body),
    });
    expect(status).toBe(202);
  });

async function withMail(reader: Reader, use: (mails: string[]) => Promise<unknown>) {
  const mails = [];
  const smtp = new SMTPServer({
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onData: (stream, _, done) => void text(stream).then((mail) => (mails.push(mail), done())),
  });
  await once(smtp.listen(reader.smtpPort, '127.0.0.1'), 'listening');
  await use(mails).finally(() => new Promise((closed) => smtp.close(() => closed(null))));
}

/** Runs `events tail` in a terminal of its own, and waits until it is listening. */
async function tail(reader: Reader, command: string) {
  const run = reader.begin(command);
  await eventually(() => expect(run.output).toMatch(/listening/i));
  return run;
}

export const MESSAGE_TOURS: Record<string, Tour> = {
  'docs/events.md': {
    async 'events tail'(code, reader) {
      await reader.task('nightly');
      const [first, ...rest] = code.split('\n');
      const watcher = await tail(reader, first);
      await reader.shell(rest.join('\n'));
      await eventually(() => expect(watcher.output).toMatch(/(?=.*"run-17").*"completed"/));
      await watcher.interrupt();
    },
    async '"refused"'(code, reader) {
      const watcher = await tail(reader, 'millrace events tail task-events --count 1');
      await reader.shell(
        `millrace events publish task-launch-requests '{"name":"nightli","correlationId":"run-17"}'`,
      );
      await watcher.ended;
      const shown = JSON.parse(code, (_, value) => (value === '…' ? expect.any(String) : value));
      expect(JSON.parse(/^{.*/m.exec(watcher.output)[0])).toMatchObject(shown);
    },
  },

  'docs/subscriptions.md': {
    async 'subscription info NAME'(code, reader) {
      const commands = adapt(code, { NAME: 'mine', ACTION: '--log', '[': '', ']': '' });
      expect(await reader.shell(commands)).toMatch(/etl-\*, ?report/);
    },
    async 'load-new'(code, reader) {
      await reader.task(
        'fetch',
        reader.script('fetch', 'echo file=a.csv > $MILLRACE_OUTPUTS_FILE'),
      );
      await reader.task('load');
      await reader.shell(code);
      const { executionId } = await reader.server.run({ name: 'fetch' });
      await eventually(async () =>
        expect((await reader.resultOf('load')).log).toBe(`--file=a.csv ${executionId}\n`),
      );
    },
    async '"webhook"'(code, reader) {
      const hooks = await startWebhooks();
      const body = adapt(code, { 'https://example.com': hooks.url });
      const init = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body };
      expect((await reader.server.fetch('/subscriptions', init)).status).toBe(201);
      hooks.close();
    },
    async createHmac(code, reader) {
      const hooks = await startWebhooks();
      await reader.shell(`
        millrace subscription create signed --destination orders --webhook ${hooks.url}/ --key mine
        millrace events publish orders '{"id":1}'`);
      await eventually(() => expect(hooks.at('/')).toHaveLength(1)).finally(hooks.close);
      const [{ headers, body }] = hooks.at('/');
      const scope = { createHmac, timingSafeEqual, Buffer, request: { headers }, body };
      const accepts = (key) => runInNewContext(`${code}isGenuine && isFresh`, { ...scope, key });
      expect(['mine', 'another'].map(accepts)).toEqual([true, false]);
    },
  },

  'docs/dead-letters.md': {
    'dead-letter-events': (code, reader) =>
      withMail(reader, async (mails) => {
        // An earlier page's dead letter has raised this group's alert already.
        await reader.shell('millrace dlq purge task-launch-requests --force');
        await reader.shell(`${code}millrace events publish task-launch-requests nonsense`);
        await eventually(() => expect(mails.join()).toContain('task-launch-requests'));
      }),
    async 'dlq replay'(code, reader) {
      await reader.shell('millrace subscription create hook --log');
      expect(await reader.shell(`{\n${code}} <<< y`)).toContain('nonsense');
    },
  },

  'docs/streams.md': {
    async shout(code, reader) {
      const { port } = await freePorts('port');
      await reader.shell(adapt(code, { 9000: port }));
      await logged(reader, 'shout', 'HELLO');
    },
    async partitionKeyExpression(code, reader) {
      const { port } = await freePorts('port');
      const sink = `jdbc --url=${reader.shop} --table-name=sales --columns=customer`;
      await query(reader.shop, 'CREATE TABLE sales (customer text)');
      await reader.shell(`
        millrace stream create orders --definition "http --port=${port} | ${sink}"\n${code}`);
      for (const customer of ['a', 'b', 'c']) await post(port, { customer });
      await eventually(async () => expect(await query(reader.shop, 'TABLE sales')).toHaveLength(3));
    },
    async arrivals(code, reader) {
      await reader.task('load');
      const file = reader.write('in/a.csv', 'id\n');
      await reader.shell(adapt(code, { '/data/in': reader.path('in') }));
      await eventually(async () =>
        expect((await reader.resultOf('load')).log).toBe(`file=${file}\n`),
      );
      await eventually(async () => {
        await reader.server.run({ name: 'load' });
        await logged(reader, 'launches', 'taskName');
      });
    },
  },

  'docs/stream-apps.md': {
    async unsent(code, reader) {
      const { host, pathname, username } = new URL(reader.shop);
      await query(
        reader.shop,
        `DROP TABLE IF EXISTS orders; CREATE TABLE orders AS SELECT 1 AS id, 4711 AS total, false AS sent`,
      );
      await reader.shell(adapt(code, { 'db/shop': host + pathname, etl: username }));
      await logged(reader, 'unsent', '4711');
      await eventually(async () =>
        expect(await query(reader.shop, 'SELECT sent FROM orders')).toEqual([{ sent: true }]),
      );
    },
  },

  'docs/stream-custom-apps.md': {
    async '--type processor'(code, reader) {
      const { port } = await freePorts('port');
      const file = reader.write('tax.ts', exampleWith('docs/stream-custom-apps.md', 'gross'));
      await reader.shell(
        adapt(code, { '/opt/apps/tax.ts': file, 'http |': `http --port=${port} |` }),
      );
      await post(port, { net: 1000 });
    },
    gross: (_, reader) => logged(reader, 'taxed', ':1200}'),
  },
};
