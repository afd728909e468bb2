import * as fc from 'fast-check';
import { parseBrokerUrl } from './broker-url.js';

describe('a broker URL', () => {
  it('lists hosts, with the default port where there is none', () => {
    expect(parseBrokerUrl('KAFKA://one:9093,two,[::1]:9094?ssl=true')).toMatchObject({
      product: 'Kafka',
      hosts: [
        { host: 'one', port: 9093 },
        { host: 'two', port: 9092 },
        { host: '::1', port: 9094 },
      ],
      login: undefined,
      tls: {},
    });
    expect(parseBrokerUrl('amqps://rabbit/jobs')).toMatchObject({
      hosts: [{ port: 5671 }],
      path: 'jobs',
      tls: {},
    });
    expect(parseBrokerUrl('amqp://rabbit').tls).toBeUndefined();
  });

  it('carries any percent-encoded login', async () => {
    const text = fc.string({ unit: 'grapheme', minLength: 1 });
    await fc.assert(
      fc.property(text, text, (username, password) => {
        const login = [username, password].map(encodeURIComponent).join(':');
        expect(parseBrokerUrl(`kafka://${login}@a,b`)).toMatchObject({
          login: { username, password },
          label: 'Kafka at a,b',
        });
      }),
      { seed: 1 },
    );
  });

  it.each([
    ['redis://me:hunter2@host', /does not start with/],
    ['amqp://me:hunter2/x@host', /no valid host/],
    ['amqp://me:1/hunter2@host', /no valid host/],
    ['amqp://me:1?hunter2@host', /unknown option/],
    ['amqp://me:hunter2%@host', /stray %/],
    ['kafka://me:hunter2@', /no valid host/],
    ['kafka://me:hunter2@host/topic', /has a path/],
    ['kafka://me:hunter2@host?tls=true', /unknown option/],
    ['kafka://me:hunter2@host?sasl=gssapi', /wrong value for "sasl"/],
    ['kafka://me:hunter2@host?ca=ca.pem', /but not TLS/],
    ['amqps://me:hunter2@host?ca=missing.pem', /missing\.pem/],
  ])('%s is refused without quoting the password', (url, cause) => {
    expect(() => parseBrokerUrl(url)).toThrow(cause);
    expect(() => parseBrokerUrl(url)).not.toThrow(/hunter2/);
  });
});
