import { eventually, startRabbitMq } from '@millrace/testing';
import amqp from 'amqplib';
import { brokerContract } from '../broker.contract.js';
import { brokerHarness, failure, unique } from '../fixtures/harness.js';
import { transportContract } from '../nest/transport.contract.js';
import { remoteContract } from '../remote/remote.contract.js';

describe('RabbitMQ', () => {
  let server;
  beforeAll(
    async () =>
      (server = await startRabbitMq({ secure: true, settings: ['max_message_size = 15000000'] })),
    600_000,
  );
  afterAll(() => server?.stop());

  const harness = brokerHarness(() => server.url);
  brokerContract(harness, { largestBody: 15_000_000 });
  transportContract(harness);

  describe('seen by a plain client', () => {
    const group = 'billing';
    let destination, queue, channel;
    const next = (from) =>
      eventually(async () => (await channel.get(from)) || Promise.reject(new Error('Empty')));

    beforeEach(async () => {
      destination = unique();
      queue = `${destination}.${group}`;
      const connection = await amqp.connect(server.url);
      harness.afterTest(() => connection.close());
      channel = await connection.createChannel();
    });

    it("has Spring's exchange and queue, and persistent messages with a bare body", async () => {
      const broker = await harness.connect();
      await broker.declareGroup(destination, group);
      await broker.publish([{ destination, body: '{"a":1}', headers: { trace: '7' } }]);
      // RabbitMQ refuses a declaration that differs from what exists.
      await channel.assertExchange(destination, 'topic', { durable: true });
      await channel.assertExchange('DLX', 'direct', { durable: true });
      await channel.assertQueue(queue, { durable: true });
      expect(await next(queue)).toMatchObject({
        content: Buffer.from('{"a":1}'),
        fields: { exchange: destination, routingKey: destination },
        properties: { contentType: 'application/json', deliveryMode: 2, headers: { trace: '7' } },
      });
    });

    it('takes any routing key, and an identity only from message_id', async () => {
      const { messages } = await harness.collect({ destination, group });
      const labelled = { messageId: 'm1', correlationId: 'c1', headers: { count: 3 } };
      for (const options of [labelled, labelled, {}])
        channel.publish(destination, 'any.key', Buffer.from('{}'), options);
      await eventually(() => expect(messages).toHaveLength(3));
      expect(messages[0].headers).toEqual({ correlationId: 'c1', count: '3' });
      expect(messages[0].identity).toContain('m1');
      expect(messages.map(({ identity }) => identity).slice(1)).toEqual([
        messages[0].identity,
        null,
      ]);
    });

    it("puts dead letters where Spring does, also for a queue with Spring's arguments", async () => {
      await channel.assertQueue(queue, { deadLetterExchange: 'DLX', deadLetterRoutingKey: queue });
      await harness.collect({ destination, group }, () => Promise.reject(failure('invalid')));
      channel.publish(destination, 'some.key', Buffer.from('bad'), { messageId: 'm1' });
      expect(await next(`${queue}.dlq`)).toMatchObject({
        content: Buffer.from('bad'),
        fields: { exchange: 'DLX', routingKey: queue },
        properties: {
          messageId: 'm1',
          deliveryMode: 2,
          headers: {
            'x-exception-message': expect.stringContaining('It is invalid.'),
            'x-exception-stacktrace': expect.stringContaining('MillraceError'),
            'x-original-exchange': destination,
            'x-original-routingKey': 'some.key',
          },
        },
      });
    });

    it('recovers after its exchange and its queue are deleted', async () => {
      const { broker, bodies } = await harness.collect({ destination, group });
      await broker.publish([{ destination, body: 'before' }]);
      await channel.deleteExchange(destination);
      await channel.deleteQueue(queue);
      await eventually(async () => {
        await broker.publish([{ destination, body: 'after' }]);
        expect(bodies).toContain('after');
      });
    });

    it('refuses a reserved name, a reserved header and an exchange of another type', async () => {
      const broker = await harness.connect();
      await channel.assertExchange(destination, 'direct');
      await expect(broker.subscribe({ destination, group }, jest.fn())).rejects.toThrow(
        /not a topic/,
      );
      for (const fault of [{ destination: 'amq.mine' }, { headers: { CC: 'x' } }]) {
        const published = broker.publish([{ destination: unique(), body: '', ...fault }]);
        await expect(published).rejects.toMatchObject({ kind: 'invalid' });
      }
    });
  });

  it("blames only the message that exceeds the server's own limit", async () => {
    const [destination, broker] = [unique(), await harness.connect()];
    await broker.publish([{ destination, body: '' }]);
    const [large, small] = await Promise.allSettled(
      [Buffer.alloc(15_000_001), ''].map((body) => broker.publish([{ destination, body }])),
    );
    expect(large.reason).toMatchObject({ kind: 'too-large' });
    expect(small.reason).toMatchObject({ kind: 'unavailable' });
    await broker.publish([{ destination, body: '' }]);
  });

  it('names a virtual host that does not exist', async () => {
    await expect(harness.connect(`${server.url}/elsewhere`)).rejects.toThrow(/"elsewhere"/);
  });

  remoteContract(harness, () => server);
});
