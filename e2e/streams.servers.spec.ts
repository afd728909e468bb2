import { eventually, startKafka, startRabbitMq, TestServer } from '@millrace/testing';
import { streamDriver } from './streams-fixtures/driver.js';
import { springStreamJar } from './streams-fixtures/spring-jar.js';
import { streamsContract } from './streams.contract.js';

describe.each([
  ['RabbitMQ', startRabbitMq],
  ['Kafka', startKafka],
])('streams on %s', (product, start) => {
  let broker, server: TestServer, jar;
  const driver = streamDriver(() => server);

  beforeAll(async () => {
    [broker, jar] = await Promise.all([start(), springStreamJar()]);
    server = await TestServer.start({ env: { MILLRACE_BROKER_URL: broker.url } });
  }, 900_000);
  afterEach(() => driver.streams.undeployAll());
  afterAll(async () => {
    await server?.stop();
    await broker?.stop();
  });

  streamsContract(() => server);

  it('runs a Spring Cloud Stream jar between built-in apps, with its partitions and dead letters', async () => {
    await server.client.apps.register({ type: 'processor', name: 'sign', uri: jar.uri });
    const { sink, lines } = driver.output();
    const name = await driver.deploy(
      `http --port=0 | sign --spring.cloud.function.definition=sign | ${sink}`,
      {
        'app.http.producer.partitionKeyExpression': 'payload',
        'app.http.producer.partitionCount': '2',
        'app.sign.producer.partitionKeyExpression': "headers['tenant']",
        'app.http.mapped-request-headers': 'tenant',
        'app.sign.consumer.maxAttempts': '1',
        [`app.sign.spring.cloud.stream.rabbit.bindings.input.consumer.autoBindDlq`]: 'true',
        'deployer.out.count': '2',
        'deployer.sign.local.javaCmd': jar.java,
        'deployer.sign.local.javaOpts': '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC',
      },
    );
    await driver.post(name, ['a', 'poison', 'b'], { tenant: product });
    await eventually(async () => {
      expect(new Set(lines())).toEqual(new Set(['a,jar0', 'b,jar0']));
      const { items } = await server.client.events.deadLetters.list({
        destination: `${name}.http`,
        group: name,
      });
      expect(items[0]).toMatchObject({
        body: 'poison',
        reason: expect.stringContaining('Cannot sign'),
      });
    });
  }, 240_000);
});
