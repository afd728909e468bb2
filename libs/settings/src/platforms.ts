import { MillraceError } from '@millrace/contracts';
import type { Environment } from './data-directory.js';
import {
  badSetting,
  byName,
  isNamed,
  joinKey,
  toProperties,
  under,
  withoutEmptySections,
  type Entry,
} from './entry.js';
import {
  type Connection,
  CONNECTIONS,
  PLATFORM_TYPES,
  type PlatformType,
} from './platform-types.js';
import { withVariables } from './sources.js';
import { DATAFLOW } from './table.js';
import { unknownKey } from './unknown-keys.js';
import { boolean, count, oneOf, read, text, url, type ValueType } from './values.js';

export interface Account<Type extends PlatformType> {
  name: string;
  type: Type;
  description: string;
  maxConcurrentTasks: number;
  /** Runs its tasks as this user. It is no deployer property, so no launch can change it. */
  user?: string;
  connection: Connection<Type>;
  /** Where its containers reach the gateway, if not at the server's `url`. */
  gatewayUrl?: string;
  /** The `host:port` at which its containers reach the database, if not where Millrace does. */
  databaseAddress?: string;
  /** The same for the broker. */
  brokerAddress?: string;
  /** The `host:port` at which its containers reach the stream runner, which listens on that port. */
  streamRunnerAddress?: string;
  /** Refuses a launch with another version or other properties while the task is unfinished. */
  refuseChangeWhileRunning: boolean;
  /** Keys as they follow `deployer.<app>.`, such as `local.javaOpts`. */
  deployerProperties: Record<string, string>;
}

export type PlatformSettings = { [Type in PlatformType]: Account<Type> }[PlatformType];

const TYPES = Object.keys(PLATFORM_TYPES) as PlatformType[];
const OWN_KEYS = [
  'type',
  'description',
  'max-concurrent-tasks',
  'user',
  'gateway-url',
  'database-address',
  'broker-address',
  'stream-runner-address',
  'refuse-change-while-running',
];
const OWN_SECTIONS = ['connection', 'deployer-properties'];
const SPRING_LIMIT = 'maximum-concurrent-tasks';

const address: ValueType<string> = {
  placeholder: 'host:port',
  expected: 'a host and a port, such as db.example.com:5432',
  parse: (written) => (/^([\w.-]+|\[[\da-f:]+\]):\d+$/i.test(written) ? written : undefined),
};

interface SpringAccount {
  type: PlatformType;
  entries: Entry[];
}

export function readPlatforms(
  file: Entry[],
  spring: Entry[],
  limit: number,
  env: Environment,
): PlatformSettings[] {
  const own = byName(under(file, 'platforms'));
  const accounts = springAccounts(spring);
  const names = new Set([...own.keys(), ...accounts.keys()]);
  if (names.size === 0) names.add('default');

  return [...names].map((name) => {
    const entries = checked(withoutEmptySections(own.get(name) ?? []));
    const filled = withVariables(entries, env);
    const account = accounts.get(name);
    const type = read(entries, 'type', oneOf(...TYPES)) ?? account?.type ?? 'local';
    if (account && account.type !== type) throw twoTypes(name, type, account.type);
    const { connection, deployer } = sectionsOf(type, account?.entries ?? []);
    const settings = {
      name,
      type,
      description: read(entries, 'description', text) ?? PLATFORM_TYPES[type].description,
      maxConcurrentTasks:
        read(entries, 'max-concurrent-tasks', count) ??
        read(deployer, SPRING_LIMIT, count) ??
        limit,
      user: read(entries, 'user', text),
      connection: connectionOf(type, withVariables(connection, env), filled),
      gatewayUrl: read(filled, 'gateway-url', url('http', 'https')),
      databaseAddress: read(filled, 'database-address', address),
      brokerAddress: read(filled, 'broker-address', address),
      streamRunnerAddress: read(filled, 'stream-runner-address', address),
      // Cloud Foundry ends an app's tasks when the app is replaced.
      refuseChangeWhileRunning:
        type === 'cloudfoundry' || (read(entries, 'refuse-change-while-running', boolean) ?? false),
      deployerProperties: {
        ...Object.fromEntries(
          deployer
            .filter((entry) => !isNamed(entry, SPRING_LIMIT))
            .map((entry) => deployerProperty(type, entry)),
        ),
        ...toProperties(
          under(entries, 'deployer-properties').map((entry) => ({
            ...entry,
            value: String(entry.value),
          })),
        ),
      },
    };
    return complete(settings as PlatformSettings);
  });
}

function springAccounts(spring: Entry[]): Map<string, SpringAccount> {
  const accounts = new Map<string, SpringAccount>();
  for (const [written, section] of byName(under(spring, `${DATAFLOW}.task.platform`))) {
    const all = withoutEmptySections(under(section, 'accounts'));
    if (!all[0]) continue;
    const type = oneOf(...TYPES).parse(written, '');
    if (!type)
      throw badSetting(
        all[0],
        `asks for a platform of type "${written}"`,
        `Use one of ${TYPES.join(', ')}.`,
      );
    for (const [name, entries] of byName(all)) {
      const known = accounts.get(name);
      if (known && known.type !== type) throw twoTypes(name, known.type, type);
      accounts.set(name, {
        type,
        entries: [...(known?.entries ?? []), ...withoutEmptySections(entries)],
      });
    }
  }
  return accounts;
}

function sectionsOf(
  type: PlatformType,
  entries: Entry[],
): Record<'connection' | 'deployer', Entry[]> {
  const { springConnection, springDeployer } = PLATFORM_TYPES[type];
  const within = (section: string, among: Entry[]): Entry[] =>
    section ? under(among, section) : among;
  const isConnection = (entry: Entry): boolean =>
    springConnection.some((section) =>
      section
        ? under([entry], section).length > 0
        : Object.keys(CONNECTIONS[type]).some((key) => isNamed(entry, key)),
    );
  return {
    connection: springConnection.flatMap((section) => within(section, entries)),
    deployer: within(
      springDeployer,
      entries.filter((entry) => !isConnection(entry)),
    ),
  };
}

function connectionOf(type: PlatformType, spring: Entry[], account: Entry[]): object {
  const table: Record<string, ValueType<unknown>> = CONNECTIONS[type];
  const keys = Object.keys(table);
  const own = withoutEmptySections(under(account, 'connection'));
  const stray = own.find((entry) => !keys.some((key) => isNamed(entry, key)));
  if (stray) throw unknownKey(stray, keys);
  return Object.fromEntries(
    Object.entries(table)
      .map(([key, valueType]) => [key, read([...spring, ...own], key, valueType)])
      .filter(([, value]) => value !== undefined),
  );
}

function checked(entries: Entry[]): Entry[] {
  const stray = entries.find(
    (entry) =>
      !OWN_KEYS.some((key) => isNamed(entry, key)) &&
      OWN_SECTIONS.every((section) => under([entry], section).length === 0),
  );
  if (stray) throw unknownKey(stray, [...OWN_KEYS, ...OWN_SECTIONS]);
  return entries;
}

function complete(account: PlatformSettings): PlatformSettings {
  const { name, type, connection, user } = account;
  const missing = PLATFORM_TYPES[type].required.filter((key) => !(key in connection));
  if (missing.length > 0)
    throw badAccount(name, `has no ${missing.join(', ')}`, 'Give each under "connection".');
  if (user && type !== 'local')
    throw badAccount(name, 'names a user, which only a local one can', 'Remove "user".');
  return account;
}

function deployerProperty(type: PlatformType, entry: Entry): [string, string] {
  const [path = entry.path] = PLATFORM_TYPES[type].deployerKeys.flatMap((key) =>
    under([entry], key).map((rest) => [key, ...rest.path]),
  );
  return [joinKey([type, ...path]), String(entry.value)];
}

function twoTypes(name: string, first: PlatformType, second: PlatformType): MillraceError {
  return badAccount(name, `is both ${first} and ${second}`, 'Give each account its own name.');
}

function badAccount(name: string, problem: string, remedy: string): MillraceError {
  return new MillraceError('INVALID_SETTING', {
    kind: 'invalid',
    message: `The platform "${name}" ${problem}.`,
    remedy,
  });
}
