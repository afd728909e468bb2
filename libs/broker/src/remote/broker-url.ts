import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { describeError, MillraceError } from '@millrace/contracts';

export interface BrokerAddress {
  product: 'RabbitMQ' | 'Kafka';
  /** Safe to print: it holds no login. */
  label: string;
  hosts: { host: string; port: number }[];
  login: { username: string; password: string } | undefined;
  /** RabbitMQ's virtual host, still percent-encoded. */
  path: string;
  tls: ConnectionOptions | undefined;
  options: URLSearchParams;
}

const FILE = /./;
const COUNT = /^[1-9]\d{0,6}$/;
const TLS_FILES = { ca: FILE, cert: FILE, key: FILE };
const AMQP = { product: 'RabbitMQ', options: { ...TLS_FILES, heartbeat: COUNT } } as const;
const KAFKA_OPTIONS = {
  ...TLS_FILES,
  ssl: /^(true|false)$/i,
  sasl: /^(plain|scram-sha-256|scram-sha-512)$/i,
  partitions: COUNT,
  sessionTimeout: /^[1-9]\d{3,6}$/,
};

interface Scheme {
  product: BrokerAddress['product'];
  port: number;
  options: Record<string, RegExp>;
}

const SCHEMES = new Map<string, Scheme>([
  ['amqp', { ...AMQP, port: 5672 }],
  ['amqps', { ...AMQP, port: 5671 }],
  ['kafka', { product: 'Kafka', port: 9092, options: KAFKA_OPTIONS }],
]);

const ENCODING_RULE = 'Percent-encode any of / ? # % in the user name and the password.';

/** No error quotes the URL, because a misplaced character can put a password anywhere in it. */
export function parseBrokerUrl(text: string): BrokerAddress {
  // `URL` knows no list of hosts, so that is cut out and each host is parsed alone.
  const [, written = '', login = '', hostList = '', rest = ''] =
    /^(\w+):\/\/([^/?#]*@)?([^/?#]*)(.*)$/.exec(text.trim()) ?? [];
  const name = written.toLowerCase();
  const scheme = SCHEMES.get(name);
  if (!scheme) {
    throw invalid(
      'does not start with amqp://, amqps:// or kafka://',
      'Correct it, or leave it out to use the built-in broker.',
    );
  }
  const urls = hostList.split(',').map((host) => parseOne(`${name}://${login}${host}${rest}`));
  const [{ username, password, pathname, searchParams: options }] = urls as [URL];
  checkOptions(options, scheme);
  if (scheme.product === 'Kafka' && pathname.length > 1)
    throw invalid('has a path', 'Name only the hosts: kafka://host1:9092,host2:9092');
  const hosts = urls.map(({ hostname, port }) => ({
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port || scheme.port),
  }));
  return {
    product: scheme.product,
    label: `${scheme.product} at ${urls.map(({ host }) => host).join(',')}`,
    hosts,
    login: login ? { username: decode(username), password: decode(password) } : undefined,
    path: pathname.slice(1),
    tls: readTls(name === 'amqps' || options.get('ssl')?.toLowerCase() === 'true', options),
    options,
  };
}

function parseOne(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.hostname && !url.hash && !url.pathname.includes('@')) return url;
  throw invalid('has no valid host and port', ENCODING_RULE);
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw invalid('has a stray % in its login', ENCODING_RULE);
  }
}

function checkOptions(options: URLSearchParams, scheme: Scheme): void {
  const known = new Map(Object.entries(scheme.options));
  for (const [name, value] of options) {
    const form = known.get(name);
    if (!form) throw invalid('has an unknown option', `Use only ${[...known.keys()].join(', ')}.`);
    if (!form.test(value))
      throw invalid(`has a wrong value for "${name}"`, 'See the options in docs/brokers.md.');
  }
}

function readTls(enabled: boolean, options: URLSearchParams): ConnectionOptions | undefined {
  const files = [...options].filter(([name]) => name in TLS_FILES);
  if (!enabled && files.length > 0)
    throw invalid('names a certificate, but not TLS', 'Use amqps://, or ssl=true for Kafka.');
  if (!enabled) return undefined;
  try {
    return Object.fromEntries(files.map(([name, file]) => [name, readFileSync(file)]));
  } catch (error) {
    throw invalid(
      `names a file that cannot be read (${describeError(error)})`,
      'Give the paths of PEM files in ca, cert and key.',
    );
  }
}

function invalid(fault: string, remedy: string): MillraceError {
  return new MillraceError('INVALID_BROKER_URL', {
    kind: 'invalid',
    message: `The broker URL ${fault}.`,
    remedy,
  });
}
