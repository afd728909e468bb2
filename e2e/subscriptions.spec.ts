import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { eventually, query, TestServer } from '@millrace/testing';
import { SMTPServer } from 'smtp-server';
import { everythingStored, REPORTER } from './fixtures/observe.js';
import { startWebhooks } from './fixtures/webhook.js';

let server: TestServer;
let hooks: Awaited<ReturnType<typeof startWebhooks>>;
const mails = [];
const smtp = new SMTPServer({
  disabledCommands: ['STARTTLS'],
  disableReverseLookup: true,
  onAuth: ({ username, password }, _, done) =>
    done(null, password === 'pw' ? { user: username } : {}),
  onRcptTo: ({ address }, _, done) => done(address.startsWith('nobody') ? Error('Unknown') : null),
  onData: (stream, { envelope }, done) =>
    void text(stream).then((raw) => {
      mails.push({ raw, from: envelope.mailFrom, to: envelope.rcptTo.map((to) => to.address) });
      done();
    }),
});

beforeAll(async () => {
  hooks = await startWebhooks();
  await once(smtp.listen(0, '127.0.0.1'), 'listening');
  server = await TestServer.start({
    args: ['--dead-letter-threshold', '3', '--message-principal', 'robots'],
    env: {
      MILLRACE_SECRET_HOOK: 'from-the-environment',
      MILLRACE_SMTP_URL: `smtp://me:pw@127.0.0.1:${(smtp.server.address() as { port: number }).port}`,
      MILLRACE_MAIL_FROM: 'millrace@example.com',
    },
  });
  await server.script('etl-good', 'echo "file=a b.csv" > "$MILLRACE_OUTPUTS_FILE"');
  await server.script('etl-bad', 'exit 3');
  await server.script('other', 'exit 3');
  await server.script('show', REPORTER, 'js');
});

afterEach(async () => {
  for (const { name } of await subscriptions().list()) await subscriptions().destroy(name);
});

afterAll(async () => {
  hooks.close();
  smtp.close();
  await server.stop();
});

const subscriptions = () => server.client.events.subscriptions;
const publish = (destination, event) =>
  server.client.events.publish(destination, { body: JSON.stringify(event), key: event.key });
const executionsOf = async (name) => (await server.client.executions.list({ name })).items;
const lettersOf = async (name) =>
  server.client.events.deadLetters.list(await subscriptions().get(name));
const called = (path, times) =>
  eventually(() => {
    expect(hooks.at(path)).toHaveLength(times);
    return hooks.at(path);
  });
async function cli(line, ...words) {
  const { code, stdout, stderr } = await server.cli(...line.split(' '), ...words);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

describe('managing subscriptions', () => {
  it('creates, lists, shows and destroys one, and never shows its key', async () => {
    await cli(`subscription create a --state Failed,lost --webhook ${hooks.url} --key hunter2`);
    const shown = [await cli('subscription list'), await cli('subscription info a')];
    expect(shown[0]).toMatch(/a .* task-events .* any .* failed, lost .* webhook http/);
    expect(await cli('subscription destroy a')).toContain('Destroyed');
    expect((await server.cli('subscription', 'info', 'a')).stderr).toContain('no subscription');

    const audit = await server.client.auditRecords({ operations: ['SUBSCRIPTION'] });
    expect(audit.items.map(({ auditAction }) => auditAction)).toEqual(['CREATE', 'DELETE']);
    expect(JSON.stringify([shown, audit])).not.toContain('hunter2');
  });

  it('takes back what it showed, and keeps the masked key through a change', async () => {
    const action = hooks.action('/kept', { key: 'hunter2' });
    await subscriptions().create({ name: 'kept', destination: 'kept', action });
    const read = await subscriptions().get('kept');
    const changed = { ...read, states: ['new'] };
    expect((await subscriptions().put(read)).outcome).toBe('unchanged');
    expect((await subscriptions().put(changed, { dryRun: true })).outcome).toBe('updated');
    expect((await subscriptions().put(changed)).outcome).toBe('updated');
    await expect(subscriptions().put({ ...read, name: 'copy' })).rejects.toThrow('in place of');

    for (const state of ['old', 'new']) await publish('kept', { state, key: 'one' });
    const [call] = await called('/kept', 1);
    expect(call.event.state).toBe('new');
    expect(call.headers['millrace-signature']).toBe(signature('hunter2', call));
  });

  it('lets one of several equal creations win', async () => {
    const create = () => subscriptions().create({ name: 'once', action: { type: 'log' } });
    const results = await Promise.allSettled([create(), create(), create()]);
    expect(results.map((each) => ('reason' in each ? each.reason.code : 'ok')).sort()).toEqual([
      'DUPLICATE_SUBSCRIPTION',
      'DUPLICATE_SUBSCRIPTION',
      'ok',
    ]);
  });

  it.each([
    [{ states: ['faild'] }, 'No task event has the state "faild"'],
    [{ destination: 'millrace-replies' }, 'internal'],
    [{ name: 'two words' }, 'name: use up to 63'],
    [{ state: 'failed' }, 'Unrecognized key: "state"'],
    [{ action: { type: 'webhook', url: 'ftp://127.0.0.1', key: 'k' } }, 'http or https'],
    [{ action: { type: 'mail', to: ['a@example.com\r\nBcc: b'] } }, 'action.to[0]'],
    [{ action: { type: 'launch', task: 'missing' } }, 'task definition named missing'],
    [{ destination: 'chunk-events', action: { type: 'launch', task: 'show' } }, 'trigger itself'],
  ])('refuses %j', async (wrong, cause) => {
    const definition = { name: 'wrong', action: { type: 'log' }, ...wrong };
    await expect(subscriptions().create(definition as never)).rejects.toThrow(cause);
  });
});

const signature = (key, { headers, body }) =>
  `sha256=${createHmac('sha256', key).update(`${headers['millrace-timestamp']}.${body}`).digest('hex')}`;

describe('actions', () => {
  it('logs, mails and posts only the matching events', async () => {
    const filter = '--task etl-* --state failed';
    await cli(`subscription create l ${filter} --log`);
    await cli(`subscription create m ${filter} --mail a@example.com,b@example.com`);
    await cli(`subscription create w ${filter} --webhook ${hooks.url}/w --key \${secret:HOOK}`);
    for (const name of ['etl-good', 'other']) await server.run({ name });
    const { executionId } = await server.run({ name: 'etl-bad' });

    const [call] = await called('/w', 1);
    expect(call.event).toMatchObject({ executionId, state: 'failed', exitCode: 3 });
    expect(call.headers['millrace-signature']).toBe(signature('from-the-environment', call));
    await eventually(() => expect(mails).toHaveLength(1));
    expect(mails[0]).toMatchObject({
      from: { address: 'millrace@example.com' },
      to: ['a@example.com', 'b@example.com'],
      raw: expect.stringContaining(`Subject: [Millrace] etl-bad failed (execution ${executionId})`),
    });
    await eventually(() =>
      expect(server.process.stderr.match(/Subscription l: \S+ \w+/g)).toEqual([
        'Subscription l: etl-bad failed',
      ]),
    );
    expect(await everythingStored(server.databaseUrl)).not.toContain('from-the-environment');
  });

  it('does not repeat a mail that only some of its addresses refused', async () => {
    const to = ['c@example.com', 'nobody@example.com'];
    await subscriptions().create({ name: 'some', destination: 'm', action: { type: 'mail', to } });
    await publish('m', {});
    await eventually(async () =>
      expect((await lettersOf('some')).items[0].reason).toContain('refused nobody@example.com'),
    );
    expect(mails.filter((mail) => mail.to.includes(to[0]))).toHaveLength(1);
  });

  it('retries a webhook, keeps the event as a dead letter, and replays it', async () => {
    hooks.statuses['/flaky'] = 500;
    const action = hooks.action('/flaky');
    await subscriptions().create({ name: 'flaky', destination: 'f', action, maxAttempts: 2 });
    await publish('f', { eventId: 'e1' });
    await eventually(async () => expect((await lettersOf('flaky')).count).toBe(1));
    expect(await cli('dlq list')).toMatch(/subscription flaky .* 1 /);
    expect(await cli('dlq list --subscription flaky')).toMatch(/e1.*answered with status 500/);

    hooks.statuses['/flaky'] = 204;
    expect(await cli('dlq replay f')).toContain('Replayed 1 dead letter');
    const calls = await called('/flaky', 3);
    expect(calls.map(({ status }) => status)).toEqual([500, 500, 204]);
    expect(new Set(calls.map(({ headers }) => headers['millrace-delivery'])).size).toBe(1);
  });

  it('gives up on a webhook that is silent or down', async () => {
    hooks.statuses['/silent'] = null;
    const down = await startWebhooks();
    const actions = {
      silent: hooks.action('/silent', { timeoutSeconds: 0.2 }),
      down: down.action('/'),
    };
    for (const [name, action] of Object.entries(actions))
      await subscriptions().create({ name, destination: 's', action, maxAttempts: 1 });
    down.close();
    await publish('s', {});
    const reasonOf = async (name) => (await lettersOf(name)).items[0].reason;
    expect(await eventually(() => reasonOf('silent'))).toContain('did not answer within 0.2 s');
    expect(await eventually(() => reasonOf('down'))).toContain('ECONNREFUSED');
  });

  it('serves one subscription while another is stuck', async () => {
    const stuck = await startWebhooks();
    stuck.statuses['/'] = null;
    const action = stuck.action('/', { timeoutSeconds: 60 });
    await subscriptions().create({ name: 'stuck', destination: 'busy', action });
    await subscriptions().create({ name: 'ok', destination: 'busy', action: hooks.action('/ok') });
    for (let n = 0; n < 50; n++) await publish('busy', { n, key: 'one' });
    const calls = await called('/ok', 50);
    expect(calls.map(({ event }) => event.n)).toEqual([...Array(50).keys()]);
    await eventually(() => expect(stuck.at('/')).toHaveLength(1));
    stuck.close();
  });

  it("launches once for an event, and passes the event's fields as plain text", async () => {
    await cli(
      'subscription create go --destination files --launch show --properties app.show.to=${event.file.name} --',
      'size ${event.file.size}',
    );
    const file = { name: '${secret:HOOK} $(id) "', size: 7 };
    for (const event of [{ eventId: 'a', file }, { eventId: 'a', file }, { eventId: 'b' }])
      await publish('files', { ...event, key: 'one' });
    await eventually(async () =>
      expect((await lettersOf('go')).items[0].reason).toContain('needs ${event.file.name}'),
    );

    const [{ executionId }, ...others] = await executionsOf('show');
    expect(others).toEqual([]);
    await server.client.executions.wait(executionId);
    const { args, env } = JSON.parse(await server.client.executions.log(executionId));
    expect(args).toEqual([`--to=${file.name}`, 'size 7']);
    expect(env.MILLRACE_TRIGGERED_BY).toBe('go');
  });

  it('stops two subscriptions that launch each other', async () => {
    for (const name of ['ping', 'pong']) await server.script(name, 'true');
    await cli('subscription create to-pong --task ping --state completed --launch pong');
    await cli('subscription create to-ping --task pong --state completed --launch ping');
    await server.run({ name: 'ping' });
    await eventually(() => expect(server.process.stderr).toContain('to-pong launches nothing'));
    expect(await executionsOf('ping')).toHaveLength(2);
    expect(await executionsOf('pong')).toHaveLength(1);
  });
});

describe('messages through the command', () => {
  it('tails what is published, from the argument or from standard input', async () => {
    const tail = server.spawn(['events', 'tail', 'notes', '--count', '2', '--json']);
    await eventually(() => expect(tail.stderr).toContain('Listening'));
    await cli('events publish notes --key k --header a=b=c', 'two\nlines é');
    await server.spawn(['events', 'publish', 'notes'], 'x'.repeat(200_000)).finished;
    const { code, stdout } = await tail.finished;
    expect(code).toBe(0);
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { key: 'k', headers: { a: 'b=c' }, body: 'two\nlines é' },
      { key: null, body: 'x'.repeat(200_000) },
    ]);
  });

  it.each(['events tail', 'events publish --body x', 'dlq list --group g'])(
    'keeps "%s" from internal destinations',
    async (line) => {
      const { code, stderr } = await server.cli(...line.split(' '), 'millrace-registry');
      expect(code).not.toBe(0);
      expect(stderr).toContain('internal to Millrace');
    },
  );

  it('tells a sender of a refusal, and masks the dead letter', async () => {
    const action = hooks.action('/refused');
    await subscriptions().create({ name: 'refused', states: ['refused'], action });
    const secrets = {
      args: ['--token', 'hunter2'],
      deploymentProps: { 'app.x.password': 'hunter2' },
    };
    await publish('task-launch-requests', { name: 'nope', correlationId: 'c1', ...secrets });
    await cli('events publish task-launch-requests', '{"args":["--db.password=hunter2');
    expect((await called('/refused', 1))[0].event).toMatchObject({
      correlationId: 'c1',
      executionId: null,
      taskName: 'nope',
      errorCode: 'NO_SUCH_TASK_DEFINITION',
    });
    const listed = await eventually(async () => {
      const printed = await cli('dlq list task-launch-requests --json');
      expect(JSON.parse(printed).count).toBe(2);
      return printed;
    });
    expect(listed).toContain('--db.password=******');
    expect(listed).not.toContain('hunter2');
    expect((await server.cli('dlq', 'purge', 'task-launch-requests')).code).not.toBe(0);
    expect(await cli('dlq purge task-launch-requests --force')).toContain('Purged 2');
  });

  it('audits a launch by message under the configured principal', async () => {
    await publish('task-launch-requests', { name: 'etl-good' });
    await eventually(async () => {
      const { items } = await server.client.auditRecords({ operations: ['TASK'], size: 100 });
      expect(items.at(-1)).toMatchObject({ correlationId: 'etl-good', createdBy: 'robots' });
    });
  });

  it('ends a tail when the server stops, and resumes it when the server returns', async () => {
    const tail = server.spawn(['events', 'tail', 'notes', '--count', '1']);
    await eventually(() => expect(tail.stderr).toContain('Listening'));
    expect((await server.process.kill('SIGTERM')).code).toBe(0);
    await server.up();
    await eventually(() => expect(tail.stderr).toMatch(/missed meanwhile\.\nListening/));
    await cli('events publish notes back');
    expect(await tail.finished).toMatchObject({ code: 0, stdout: 'back\n' });
  });
});

it('deletes from the broker the group of a subscription that another gateway created', async () => {
  await subscriptions().create({ name: 'old', action: { type: 'log' } });
  await server.process.kill('SIGTERM');
  await server.up();
  await subscriptions().destroy('old');
  await server.process.kill('SIGTERM');
  const groups = () =>
    query(server.databaseUrl, "SELECT FROM millrace.queue_groups WHERE name LIKE 'millrace-old-%'");
  expect(await groups()).toHaveLength(1);

  await query(server.databaseUrl, 'UPDATE millrace.unused_group SET delete_at = now()');
  await server.up();
  await eventually(async () => expect(await groups()).toEqual([]));
});
