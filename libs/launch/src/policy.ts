import {
  ALL_TIME,
  type DataPolicy,
  LOCK_TYPES,
  type LockType,
  type Policy,
  type ReadyCheck,
  type SourcedProperties,
} from '@millrace/contracts';
import { parseDuration } from '@millrace/settings';
import { parseInterval } from './admission/interval.js';
import { invalidLaunch } from './errors.js';
import { fillPlaceholders, placeholderNames } from './placeholders.js';
import { relaxed } from './properties.js';

const MOST_RETRIES = 1000;
const LARGEST_INTEGER = 2 ** 31 - 1;
const LONGEST_DURATION_MS = 365 * 86_400_000;
const LONGEST_NAME = 255;
const CONTEXT = 'context.';

const GRAPH_KEYS = ['priority', 'type', 'group-id', 'data-source', 'interval', 'lock-type'].map(
  relaxed,
);
/** A graph has no process for these to be about. */
const PROCESS_KEYS = [
  'required-capacity',
  'availability-group',
  'launcher-labels',
  'ready-check',
  'can-restore',
];

/** Deployer properties, read by type. */
class Deployer {
  private readonly values: Map<string, string>;

  /** Without placeholders, a value that has one is not known yet, and reads as absent. */
  constructor(
    readonly properties: SourcedProperties,
    readonly placeholders?: Record<string, string>,
  ) {
    this.values = new Map(
      Object.entries(properties).map(([key, { value }]) => [relaxed(key), value]),
    );
  }

  text(key: string): string | undefined {
    return this.values.get(relaxed(key));
  }

  /** A placeholder left as it is would make every launch lock the same wrong thing. */
  name(key: string): string | undefined {
    const written = this.text(key);
    if (written === undefined) return undefined;
    const known = this.placeholders ?? {};
    const unknown = placeholderNames(written).find((name) => !Object.hasOwn(known, name));
    if (unknown && !this.placeholders) return undefined;
    if (unknown) {
      throw invalidLaunch(
        `The deployer property "${key}" uses \${${unknown}}, which this launch does not have.`,
        `Give this launch a "${key}" of its own.`,
      );
    }
    const name = fillPlaceholders(written, known).trim();
    if (name && name.length <= LONGEST_NAME && !/\p{Cc}/u.test(name)) return name;
    throw this.wrong(key, `Give from 1 to ${LONGEST_NAME} characters, on one line.`);
  }

  duration(key: string): number | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    const ms = parseDuration(text);
    if (ms !== null && ms <= LONGEST_DURATION_MS) return ms;
    throw invalidLaunch(
      `The deployer property "${key}" is "${text}", which is not a duration of up to a year.`,
      'Write it as 500ms, 30s, 1h30m or PT5M.',
    );
  }

  integer(key: string, least: number, most: number): number | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (/^[-+]?\d+$/.test(text) && Number(text) >= least && Number(text) <= most)
      return Number(text);
    throw this.wrong(key, `Give a whole number from ${least} to ${most}.`);
  }

  oneOf<Word extends string>(key: string, words: readonly Word[]): Word | undefined {
    const text = this.text(key)?.trim().toLowerCase();
    const word = words.find((each) => each === text);
    if (text === undefined || word) return word;
    throw this.wrong(key, `Give ${words.join(' or ')}.`);
  }

  wrong(key: string, remedy: string): Error {
    return invalidLaunch(`The deployer property "${key}" is "${this.text(key)}".`, remedy);
  }
}

/**
 * The policy of a launch. Without `placeholders` it checks properties that are being saved, to which
 * a launch may still add.
 */
export function policyOf(
  properties: SourcedProperties,
  placeholders?: Record<string, string>,
): Policy {
  const deployer = new Deployer(properties, placeholders);
  // SCDF's shutdownTimeout is -1 for "wait for ever", where a stop here always ends the task.
  const scdfGrace =
    deployer.text('local.shutdownTimeout') === '-1'
      ? undefined
      : deployer.duration('local.shutdownTimeout');
  const capacity = deployer.integer('required-capacity', 1, LARGEST_INTEGER);
  return {
    timeoutMs: deployer.duration('timeout') || null,
    retries: deployer.integer('retries', 0, MOST_RETRIES) ?? 0,
    retryBackoffMs: deployer.duration('retry-backoff') ?? 1000,
    stopGraceMs: deployer.duration('stop-grace') ?? scdfGrace ?? 30_000,
    ...dataPolicy(deployer),
    capacity: capacity === 1 ? undefined : capacity,
    availabilityGroup: deployer.name('availability-group'),
    launcherLabels: deployer.name('launcher-labels')?.match(/[^\s,]+/g) ?? undefined,
    readyCheck: readyCheck(deployer),
    canRestore: deployer.oneOf('can-restore', ['true', 'false']) === 'true' || undefined,
  };
}

export function isGraphKey(key: string): boolean {
  return key.startsWith(CONTEXT) || GRAPH_KEYS.includes(relaxed(key));
}

export function graphPolicyOf(
  properties: SourcedProperties,
  placeholders: Record<string, string>,
): DataPolicy {
  const deployer = new Deployer(properties, placeholders);
  const misplaced = PROCESS_KEYS.find((key) => deployer.text(key) !== undefined);
  if (!misplaced) return dataPolicy(deployer);
  throw invalidLaunch(
    `The deployer property "${misplaced}" is addressed to a composed task, which has no process of its own.`,
    `Address it to a step: deployer.<label>.${misplaced}.`,
  );
}

function dataPolicy(deployer: Deployer): DataPolicy {
  const context = Object.entries(deployer.properties)
    .filter(([key]) => key.startsWith(CONTEXT))
    .map(([key, { value }]): [string, string] => [
      key.slice(CONTEXT.length),
      fillPlaceholders(value, deployer.placeholders),
    ]);
  return {
    priority: deployer.integer('priority', -LARGEST_INTEGER, LARGEST_INTEGER) ?? 0,
    type: deployer.name('type'),
    groupId: deployer.name('group-id'),
    lock: declaredLock(deployer),
    context: context.length > 0 ? Object.fromEntries(context) : undefined,
  };
}

function declaredLock(deployer: Deployer): DataPolicy['lock'] {
  const dataSource = deployer.name('data-source');
  const interval = deployer.name('interval');
  const span = interval ? parseInterval(interval) : ALL_TIME;
  const type = deployer.oneOf<LockType>('lock-type', LOCK_TYPES);
  if (dataSource) return { dataSource, ...span, type: type ?? 'exclusive' };
  // Ignoring it would let two tasks touch the same data while their author thinks not.
  if (!deployer.placeholders || !(interval ?? type)) return undefined;
  throw invalidLaunch(
    `The deployer property "${interval ? 'interval' : 'lock-type'}" locks nothing without a "data-source".`,
    'Add deployer.<app>.data-source.',
  );
}

function readyCheck(deployer: Deployer): ReadyCheck | undefined {
  const text = deployer.text('ready-check')?.trim();
  if (text === undefined) return undefined;
  if (text.toLowerCase() === 'task') return { kind: 'task' };
  const [, kind = '', subject = ''] = /^(\w+):\s*(.+)$/s.exec(text) ?? [];
  switch (kind.toLowerCase()) {
    case 'file':
      if (/^(\/|\$\{)/.test(subject)) return { kind: 'file', path: subject };
      throw deployer.wrong('ready-check', "Give the file's whole path, as in file:/data/done.");
    case 'command':
      return { kind: 'command', command: subject };
    case 'sql': {
      const databaseUrl = deployer.text('ready-check-database');
      if (databaseUrl) return { kind: 'sql', query: subject, databaseUrl };
      if (!deployer.placeholders) return undefined;
      throw invalidLaunch(
        'An SQL readiness check needs the deployer property "ready-check-database".',
        'Set it to a postgres:// URL, or to ${secret:NAME} of one.',
      );
    }
    default:
      throw deployer.wrong('ready-check', 'Give file:PATH, sql:QUERY, command:COMMAND or task.');
  }
}
