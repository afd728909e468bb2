// Each limit that the manual states works to the full, and one more is refused with a reason.
import { TestServer } from '@millrace/testing';
import { streamDriver } from './streams-fixtures/driver.js';

let server: TestServer;
const driver = streamDriver(() => server);
const [KiB, MiB] = [2 ** 10, 2 ** 20];
const x = (length) => 'x'.repeat(length);
let count = 0;
const unique = () => `n${count++}`;

beforeAll(async () => {
  server = await TestServer.start();
  await server.script('nothing', 'true');
  const hourly = { taskDefinitionName: 'nothing', expression: '@hourly', paused: true };
  await server.client.schedules.create({ scheduleName: 'paused', ...hourly });
  await server.script('message', `printf "%0$1d" 1 > "$MILLRACE_EXIT_MESSAGE_FILE"`);
  await server.script('outputs', `printf "a=%0$(($1 - 3))d\\n" 0 > "$MILLRACE_OUTPUTS_FILE"`);
});
afterEach(() => driver.streams.destroyAll());
afterAll(() => server.stop());

async function completes(request) {
  const { state, reason } = await server.run({ name: 'nothing', ...request });
  if (state !== 'completed') throw new Error(reason);
}

async function succeeds(command) {
  const { code, stderr } = await command;
  if (code !== 0) throw new Error(stderr);
}

async function isAnswered(request: Promise<Response>) {
  const response = await request;
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
}

const transforming = (expression) =>
  driver.deploy(`:${unique()} > transform --expression=${expression} | log`);

const backfill = (count, concurrency) => {
  const hour = (number) => new Date(Date.UTC(2020, 0, 1, number)).toISOString();
  return server.client.schedules.backfill('paused', {
    from: hour(1),
    to: hour(count),
    concurrency,
  });
};

const LIMITS: [string, number, (size: number) => Promise<unknown>, RegExp][] = [
  [
    'bytes of all arguments, with nine for each',
    1536 * KiB,
    (size) => completes({ args: [...Array(15).fill(x(100 * KiB - 9)), x(size - 1500 * KiB - 9)] }),
    /arguments together.*too large/,
  ],
  [
    'bytes of app properties',
    124 * KiB,
    (size) => completes({ deploymentProps: { 'app.*.a': x(size - '{"a":""}'.length) } }),
    /properties together.*too large/,
  ],
  [
    'characters of an idempotency key',
    255,
    (size) => completes({ idempotencyKey: x(size) }),
    /255/,
  ],
  ['characters of a task id', 255, (size) => completes({ taskId: x(size) }), /255/],
  ['characters of a correlation id', 255, (size) => completes({ correlationId: x(size) }), /255/],
  [
    'characters of a description',
    255,
    (size) =>
      server.client.tasks.create({ name: unique(), definition: 'nothing', description: x(size) }),
    /255/,
  ],
  [
    'retries',
    1000,
    (size) => completes({ deploymentProps: { 'deployer.*.retries': `${size}` } }),
    /"retries" is "1001"/,
  ],
  [
    "bytes of a task's context",
    124 * KiB,
    (size) =>
      completes({ deploymentProps: { 'deployer.*.context.a': x(size - '{"a":""}'.length) } }),
    /context.*too large/,
  ],
  [
    'requests in one array',
    10_000,
    (size) => server.client.tasks.launchAll(Array(size).fill({ name: 'undefined' })),
    /limit is 10000/,
  ],
  ['occurrences of a backfill', 10_000, (size) => backfill(size, 1), /more than 10000/],
  ['runs of a backfill at once', 100, (size) => backfill(1, size), /concurrency.*100/],
  ['bytes of outputs', 64 * KiB, (size) => completes({ name: 'outputs', args: [`${size}`] }), /64/],
  [
    "attempts of a subscription's action",
    10,
    (size) =>
      succeeds(server.cli('subscription', 'create', unique(), '--log', `--max-attempts=${size}`)),
    /10/,
  ],
  [
    "bytes of a request's body",
    16 * MiB,
    (size) => {
      const headers = { 'Content-Type': 'application/json' };
      const body = '{"name":"nothing"}'.padEnd(size);
      return isAnswered(
        server.fetch('/tasks/executions/launch', { method: 'POST', headers, body }),
      );
    },
    /413.*16 MiB/,
  ],
  [
    'bytes of a post to a stream',
    16 * MiB,
    async (size) => {
      const name = await driver.deploy('http --port=0 | log --expression=1');
      const [{ attributes }] = await driver.instances(name, 'http');
      await isAnswered(fetch(attributes.url, { method: 'POST', body: x(size) }));
    },
    /413/,
  ],
  [
    'characters of an expression',
    10_000,
    (size) => transforming(`1${'+1'.repeat(4990)}+`.padEnd(size, '1')),
    /10000/,
  ],
  [
    'levels of an expression',
    100,
    (size) => transforming(`${'('.repeat(size)}1${')'.repeat(size)}`),
    /100/,
  ],
  [
    'apps of a stream',
    100,
    (size) => {
      const bridges = Array.from({ length: size - 2 }, () => `${unique()}: bridge`);
      const definition = ['time', ...bridges, 'log'].join(' | ');
      return driver.streams.create({ name: unique(), definition });
    },
    /100/,
  ],
  [
    'bytes of a command file',
    MiB,
    (size) => succeeds(server.cli('shell', server.file('commands', '#'.repeat(size)))),
    /1 MiB/,
  ],
  [
    'bytes of a file of definitions',
    8 * MiB,
    (size) =>
      succeeds(server.cli('apply', '-f', server.file('a.yaml', 'tasks: []\n#'.padEnd(size)))),
    /8 MiB/,
  ],
];

it.each(LIMITS)('limits the %s to %i', async (_, limit, attempt, reason) => {
  await attempt(limit);
  await expect(attempt(limit + 1)).rejects.toThrow(reason);
});

it('keeps 2,500 characters of an exit message', async () => {
  const messageOf = async (size) =>
    (await server.run({ name: 'message', args: [size] })).exitMessage;
  expect(await messageOf('2500')).toBe(`${'0'.repeat(2499)}1`);
  expect(await messageOf('2501')).toBe('0'.repeat(2500));
});

it('takes a larger page for one of 2,000', async () => {
  for (const size of [2000, 2001]) {
    const { page } = await (await server.fetch(`/tasks/executions?size=${size}`)).json();
    expect(page.size).toBe(2000);
  }
});
