import { createHook } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { eventually, installKafka, plainKafka, startKafka } from '@millrace/testing';
import { Partitioners } from 'kafkajs';
import { brokerContract } from '../broker.contract.js';
import { brokerHarness, failure, numbers, unique } from '../fixtures/harness.js';
import { transportContract } from '../nest/transport.contract.js';
import { remoteContract } from '../remote/remote.contract.js';

describe('Kafka', () => {
  let server;
  beforeAll(async () => (server = await startKafka({ secure: true })), 600_000);
  afterAll(() => server?.stop());

  const harness = brokerHarness(() => `${server.url}?partitions=3`);
  brokerContract(harness);
  transportContract(harness);

  describe('seen by a plain client', () => {
    let destination, group, kafka, admin;

    beforeEach(async () => {
      [destination, group] = [unique(), unique('billing')];
      kafka = await plainKafka(server.url);
      admin = kafka.admin();
      harness.afterTest(() => admin.disconnect());
      await admin.connect();
    });

    async function produce(...messages) {
      const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
      await producer.connect();
      await producer.send({ topic: destination, messages }).finally(() => producer.disconnect());
    }

    async function firstOf(topic) {
      const consumer = kafka.consumer({ groupId: unique(), maxWaitTimeInMs: 100 });
      harness.afterTest(() => consumer.disconnect());
      await consumer.connect();
      await consumer.subscribe({ topic, fromBeginning: true });
      return new Promise((resolve) => consumer.run({ eachMessage: async (each) => resolve(each) }));
    }

    it("has a bare body, and Spring's headers", async () => {
      const broker = await harness.connect();
      await broker.publish([{ destination, key: 'k', body: '{"a":1}' }]);
      expect((await firstOf(destination)).message).toMatchObject({
        key: Buffer.from('k'),
        value: Buffer.from('{"a":1}'),
        headers: {
          contentType: Buffer.from('application/json'),
          spring_json_header_types: Buffer.from('{"contentType":"java.lang.String"}'),
        },
      });
    });

    it("reads a quoted content type and a tombstone, and commits under the group's name", async () => {
      const { messages } = await harness.collect({ destination, group });
      await produce({ partition: 0, value: null, headers: { contentType: '"text/plain"' } });
      await eventually(async () => {
        const [{ partitions }] = await admin.fetchOffsets({
          groupId: group,
          topics: [destination],
        });
        expect(partitions).toContainEqual(expect.objectContaining({ partition: 0, offset: '1' }));
      });
      expect(messages).toMatchObject([
        { body: Buffer.alloc(0), headers: { contentType: 'text/plain' } },
      ]);
    });

    it('puts dead letters where Spring does', async () => {
      const { broker } = await harness.collect({ destination, group }, () =>
        Promise.reject(failure('invalid')),
      );
      await produce({ partition: 2, value: 'bad', timestamp: String(Date.now()) });
      await eventually(async () =>
        expect(await broker.deadLetters.count({ destination, group })).toBe(1),
      );
      const { partition, message } = await firstOf(`error.${destination}.${group}`);
      const { message: original } = await firstOf(destination);
      expect([partition, String(message.value)]).toEqual([2, 'bad']);
      expect(message.headers).toMatchObject({
        'x-exception-fqcn': Buffer.from('TEST_FAILURE'),
        'x-exception-message': Buffer.from('It is invalid.\nMend it.'),
        'x-original-topic': Buffer.from(destination),
        'x-original-partition': Buffer.from([0, 0, 0, 2]),
        'x-original-offset': Buffer.alloc(8),
        'x-original-timestamp-type': Buffer.from('CreateTime'),
      });
      expect(`${message.headers['x-original-timestamp'].readBigInt64BE()}`).toBe(
        original.timestamp,
      );
    });

    it('gives the same offset of a recreated topic another identity', async () => {
      const { broker, messages } = await harness.collect({ destination, group });
      const publish = () => broker.publish([{ destination, key: 'k', body: 'same' }]);
      await publish();
      await eventually(() => expect(messages).toHaveLength(1));
      await admin.deleteTopics({ topics: [destination] });
      await eventually(async () => expect(await admin.listTopics()).not.toContain(destination));
      await eventually(publish);
      await eventually(() => expect(messages).toHaveLength(2));
      expect(messages[1].identity).not.toBe(messages[0].identity);
    });
  });

  it('handles the messages of one partition together, starting them in order', async () => {
    const [destination, broker] = [unique(), await harness.connect(server.url)];
    const { opened } = harness.gate();
    const started = [];
    await broker.subscribe({ destination, group: unique() }, ({ body }) => {
      started.push(String(body));
      return opened;
    });
    await broker.publish(numbers(100).map((body) => ({ destination, body })));
    await eventually(() => expect(started).toEqual(numbers(100)));
  });

  it("refuses a message over the topic's limit, and a name that no topic can have", async () => {
    const broker = await harness.connect();
    const refusal = (message) => broker.publish([message]).catch(({ kind }) => kind);
    expect(await refusal({ destination: unique(), body: randomBytes(2_000_000) })).toBe(
      'too-large',
    );
    expect(await refusal({ destination: 'two words', body: '' })).toBe('invalid');
  });

  it("reads every compression of Java's producer", async () => {
    const destination = unique();
    const { bodies } = await harness.collect({ destination, group: unique() });
    const compressions = ['gzip', 'snappy', 'lz4', 'zstd'];
    const { java, classPath } = await installKafka();
    const program = ['-cp', classPath, 'libs/broker/src/fixtures/CompressingProducer.java'];
    await promisify(execFile)(java, [
      ...program,
      new URL(server.url).host,
      destination,
      ...compressions,
    ]);
    await eventually(() => expect(bodies.length).toBe(4));
    expect(compressions.filter((name, n) => bodies[n] === name.repeat(50_000))).toEqual(
      compressions,
    );
  });

  it('logs in with SCRAM', async () => {
    const url = `${server.secureUrl}&sasl=scram-sha-512`;
    expect((await harness.connect(url)).connected).toBe(true);
    await expect(harness.connect(url.replace('@', 'x@'))).rejects.toThrow(/refused the login/);
  });

  it('sets few timers while idle', async () => {
    await harness.collect({ destination: unique(), group: unique() });
    let timers = 0;
    const hook = createHook({
      init: (_id, type) => void (type === 'Timeout' && timers++),
    }).enable();
    await sleep(2_000);
    hook.disable();
    // Unpatched, kafkajs sets about a thousand a second for each connection.
    expect(timers).toBeLessThan(100);
  });

  remoteContract(harness, () => server);
});
