import type { MillraceError } from '@millrace/contracts';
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
import { DATAFLOW } from './table.js';
import { unknownKey } from './unknown-keys.js';
import { count, read, text } from './values.js';

export interface PlatformSettings {
  name: string;
  type: 'local';
  description: string;
  maxConcurrentTasks: number;
  /** Runs its tasks as this user. It is no deployer property, so no launch can change it. */
  user?: string;
  /** Keys as they follow `deployer.<app>.`, such as `local.javaOpts`. */
  deployerProperties: Record<string, string>;
}

const OWN_KEYS = ['type', 'description', 'max-concurrent-tasks', 'user'];
const OWN_SECTION = 'deployer-properties';
const SPRING_LIMIT = 'maximum-concurrent-tasks';

/** A variable's name has lost its capitals, so the local deployer's keys are spelt anew. */
const LOCAL_KEYS = [
  'javaOpts',
  'javaCmd',
  'javaHomePath',
  'workingDirectoriesRoot',
  'deleteFilesOnExit',
  'envVarsToInherit',
  'shutdownTimeout',
  'useSpringApplicationJson',
  'inheritLogging',
  'debugPort',
  'debugSuspend',
];

export function readPlatforms(file: Entry[], spring: Entry[], limit: number): PlatformSettings[] {
  const own = byName(under(file, 'platforms'));
  const accounts = springAccounts(spring);
  const names = new Set([...own.keys(), ...accounts.keys()]);
  if (names.size === 0) names.add('default');

  return [...names].map((name) => {
    const entries = checked(withoutEmptySections(own.get(name) ?? []));
    const account = withoutEmptySections(accounts.get(name) ?? []);
    return {
      name,
      type: 'local',
      description: read(entries, 'description', text) ?? 'Processes on the machine of the launcher',
      maxConcurrentTasks:
        read(entries, 'max-concurrent-tasks', count) ?? read(account, SPRING_LIMIT, count) ?? limit,
      user: read(entries, 'user', text),
      deployerProperties: {
        ...Object.fromEntries(
          account.filter((entry) => !isNamed(entry, SPRING_LIMIT)).map(localProperty),
        ),
        ...toProperties(
          under(entries, OWN_SECTION).map((entry) => ({ ...entry, value: String(entry.value) })),
        ),
      },
    };
  });
}

function springAccounts(spring: Entry[]): Map<string, Entry[]> {
  const types = byName(under(spring, `${DATAFLOW}.task.platform`));
  const local: Entry[] = [];
  for (const [type, entries] of types) {
    const accounts = withoutEmptySections(under(entries, 'accounts'));
    if (accounts[0] && type.toLowerCase() !== 'local') throw unsupported(accounts[0], type);
    local.push(...accounts);
  }
  return byName(local);
}

function checked(entries: Entry[]): Entry[] {
  for (const entry of entries) {
    if (isNamed(entry, 'type') && entry.value !== 'local') {
      throw unsupported(entry, String(entry.value));
    }
    if (!OWN_KEYS.some((key) => isNamed(entry, key)) && under([entry], OWN_SECTION).length === 0) {
      throw unknownKey(entry, [...OWN_KEYS, OWN_SECTION]);
    }
  }
  return entries;
}

function localProperty(entry: Entry): [string, string] {
  const [path = entry.path] = LOCAL_KEYS.flatMap((key) =>
    under([entry], key).map((rest) => [key, ...rest.path]),
  );
  return [joinKey(['local', ...path]), String(entry.value)];
}

function unsupported(entry: Entry, type: string): MillraceError {
  return badSetting(
    entry,
    `asks for a platform of type "${type}", but "local" is the only type`,
    'Remove that account, or make it a local one.',
  );
}
