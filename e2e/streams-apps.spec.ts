import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createTestDatabase, eventually, query, TestServer } from '@millrace/testing';
import { streamDriver } from './streams-fixtures/driver.js';

let server: TestServer;
const driver = streamDriver(() => server);
const { deploy, post, output, folder } = driver;
const quickly = '--quiet-period=100 --delay-when-empty=20';
const deadLetters = async (name, label) =>
  (await server.client.events.deadLetters.list({ destination: `${name}.${label}`, group: name }))
    .items;

beforeAll(async () => {
  server = await TestServer.start();
});
afterEach(() => driver.streams.destroyAll());
afterAll(() => server.stop());

it('reads the lines of files as people save them, once, and passes over one that is not text', async () => {
  const [inbox, { sink, lines }] = [folder(), output()];
  writeFileSync(join(inbox, 'a.csv'), '\uFEFFé,1\r\n \r\nb,2');
  writeFileSync(join(inbox, 'latin.csv'), Buffer.from('fine\né,1\n', 'latin1'));
  writeFileSync(join(inbox, 'draft.csv.part'), 'unfinished');
  const name = await deploy(
    `file --directory=${inbox} --mode=lines ${quickly} | splitter --delimiters=, | ${sink}`,
  );
  await eventually(async () => {
    expect(lines()).toEqual(['é', '1', 'b', '2']);
    expect((await driver.streams.logs(name))[`${name}.file`]).toContain(
      'latin.csv is passed over. It is not utf-8',
    );
  });
  await driver.streams.undeploy(name);
  await driver.streams.deploy(name);
  writeFileSync(join(inbox, 'z.csv'), 'last');
  await eventually(() => expect(lines()).toContain('last'));
  expect(lines()).toEqual(['é', '1', 'b', '2', 'last']);
});

it('takes a file only when it is whole', async () => {
  const [inbox, { sink, lines }] = [folder(), output()];
  // Only Linux shows who holds a file open; elsewhere a slow writer must use a draft's name.
  const slow = openSync(join(inbox, process.platform === 'linux' ? 'slow' : 'slow.tmp'), 'w');
  writeSync(slow, 'half');
  writeFileSync(join(inbox, 'whole'), 'whole');
  await deploy(`file --directory=${inbox} ${quickly} | ${sink}`);
  await eventually(() => expect(lines()).toContain('whole'));
  writeSync(slow, ' and half');
  closeSync(slow);
  if (process.platform !== 'linux') writeFileSync(join(inbox, 'slow'), 'half and half');
  await eventually(() => expect(lines()).toEqual(['whole', 'half and half']));
});

it('moves rows from table to table through a look-up, with every digit and quote', async () => {
  const url = await createTestDatabase();
  await query(
    url,
    `CREATE TABLE orders (id bigint, customer text, seen boolean DEFAULT false);
    CREATE TABLE customers (name text, city text); CREATE TABLE shipments (id bigint, city text NOT NULL);
    INSERT INTO customers VALUES ('O''Neil', 'Cork');
    INSERT INTO orders VALUES (9007199254740993, 'O''Neil'), (2, 'nobody')`,
  );
  const name = await deploy(
    `jdbc --query='select id, customer from orders where not seen' --update='update orders set seen = true where id in (:id)' --fixed-delay=20` +
      ` | find: jdbc --query='select city from customers where name = :customer' --reply-expression={id:payload.id,town:row?.city}` +
      ` | save: jdbc --table-name=shipments --columns=id,city:payload.town`,
    { 'app.*.spring.datasource.url': url, 'app.save.consumer.maxAttempts': '1' },
  );
  await eventually(async () => {
    expect(await query(url, 'SELECT * FROM shipments')).toEqual([
      { id: '9007199254740993', city: 'Cork' },
    ]);
    expect(await query(url, 'SELECT FROM orders WHERE NOT seen')).toEqual([]);
    expect(await deadLetters(name, 'find')).toMatchObject([
      { reason: expect.stringContaining('not-null') },
    ]);
  });
});

it('calls a service, with as many attempts as it is given', async () => {
  const calls = [];
  const service = createServer(async (request, response) => {
    const body = await text(request);
    calls.push(body);
    response
      .writeHead(body === 'bad' ? 500 : 200)
      .end(JSON.stringify({ abc: { def: [{ ghi: body + request.headers.key }] } }));
  });
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const { sink, lines } = output();
  const name = await deploy(
    `http --port=0 | call: http-request --headers-expression={key:'!'} --reply-expression=#jsonPath(body,'$.abc.def[0].ghi') | ${sink}`,
    {
      'app.call.url-expression': `'http://127.0.0.1:${service.address().port}'`,
      'app.call.http-method-expression': "'POST'",
      'app.call.spring.cloud.stream.bindings.input.consumer.max-attempts': '4',
      'app.call.spring.cloud.stream.bindings.input.consumer.back-off-initial-interval': '5',
    },
  );
  await post(name, ['bad', 'good']);
  await eventually(async () => {
    expect(lines()).toEqual(['good!']);
    expect(await deadLetters(name, 'http')).toMatchObject([
      { reason: expect.stringContaining('status 500') },
    ]);
  });
  expect(calls.filter((body) => body === 'bad')).toHaveLength(4);
  service.close();
});

it('cuts off a script that loops, and never runs a message', async () => {
  const { sink, lines } = output();
  const name = await deploy(`http --port=0 | script --timeout=1500 --variables=end=! | ${sink}`, {
    'app.script.script': "const text = payload;\\nwhile (text === 'loop'); text + end",
    'app.script.consumer.maxAttempts': '1',
  });
  await post(name, ['loop', "'; process.exit(); '", 'next']);
  await eventually(async () => {
    expect(lines()).toEqual(["'; process.exit(); '!", 'next!']);
    expect(await deadLetters(name, 'http')).toMatchObject([
      { body: 'loop', reason: expect.stringContaining('cut off') },
    ]);
  });
});

it('fans in through a named destination, and keeps a file named by a message in its folder', async () => {
  const outbox = folder();
  await deploy(
    `:merged > file --directory=${outbox} --name-expression=payload --mode=REPLACE --binary=true`,
  );
  await deploy(':bridged > :merged');
  await driver.register(
    'source',
    'names',
    `source(function* () { yield withHeaders('two', { from: 'me' }); });`,
  );
  await deploy('names > :bridged');
  const name = await deploy('http --port=0 > :merged');
  expect(await post(name, ['../escaped', 'one'])).toEqual([202, 202]);
  expect(await post(name, ['page'], { Origin: 'https://example.org' })).toEqual([403]);
  await eventually(async () => {
    expect(['one', 'two'].map((file) => readFileSync(join(outbox, file), 'utf8'))).toEqual([
      'one',
      'two',
    ]);
    expect(await server.client.events.deadLetters.groups()).toContainEqual(
      expect.objectContaining({ destination: 'merged', count: 1 }),
    );
  });
  expect(existsSync(join(outbox, '../escaped'))).toBe(false);
});
