import { brokerUrlFrom } from './platform-checks.js';

const cluster = { name: 'prod', type: 'kubernetes' };

it.each([
  ['amqp://me:p:w@localhost:5672/shop?heartbeat=5', 'amqp://me:p:w@mq:1/shop?heartbeat=5'],
  ['kafka://a:9092,b:9092', 'kafka://mq:1'],
  ['amqps://[::1]', 'amqps://mq:1'],
])("puts an account's address in place of the hosts of %s", (url, expected) => {
  expect(brokerUrlFrom({ ...cluster, brokerAddress: 'mq:1' }, url)).toBe(expected);
});

it.each(['amqp://me:pw@localhost', 'kafka://127.0.0.1:9092,b:9092', 'amqp://[::1]:5672/'])(
  'refuses to send a cluster to %s',
  (url) => expect(() => brokerUrlFrom(cluster, url)).toThrow('"prod" cannot reach'),
);

it('leaves an address alone that a cluster can reach', () => {
  expect(brokerUrlFrom(cluster, 'amqp://localhost:x@mq.example/')).toBe(
    'amqp://localhost:x@mq.example/',
  );
});
