import type { Policy, SourcedProperties } from '@millrace/contracts';
import { parseDuration } from '@millrace/settings';
import { invalidLaunch } from './errors.js';
import { relaxedValue } from './properties.js';

const MOST_RETRIES = 1000;
const PRIORITY_RANGE = 2 ** 31 - 1;
const LONGEST_DURATION_MS = 365 * 86_400_000;

// Ignoring one of these would let two tasks touch the same data while their author thinks not.
const UNSUPPORTED = [
  'data-source',
  'interval',
  'group-id',
  'lock-type',
  'required-capacity',
  'availability-group',
  'ready-check',
  'can-restore',
];

export function policyOf(deployer: SourcedProperties): Policy {
  const unsupported = UNSUPPORTED.find((key) => relaxedValue(deployer, key) !== undefined);
  if (unsupported) {
    throw invalidLaunch(
      `The deployer property "${unsupported}" is not supported by this version of Millrace.`,
      'Remove it.',
    );
  }

  function duration(key: string): number | undefined {
    const text = relaxedValue(deployer, key);
    if (text === undefined) return undefined;
    const ms = parseDuration(text);
    if (ms !== null && ms <= LONGEST_DURATION_MS) return ms;
    throw invalidLaunch(
      `The deployer property "${key}" is "${text}", which is not a duration of up to a year.`,
      'Write it as 500ms, 30s, 1h30m or PT5M.',
    );
  }

  function integer(key: string, least: number, most: number): number {
    const text = relaxedValue(deployer, key) ?? '0';
    if (/^[-+]?\d+$/.test(text) && Number(text) >= least && Number(text) <= most)
      return Number(text);
    throw invalidLaunch(
      `The deployer property "${key}" is "${text}".`,
      `Give a whole number from ${least} to ${most}.`,
    );
  }

  // SCDF's shutdownTimeout is -1 for "wait for ever", where a stop here always ends the task.
  const scdfGrace =
    relaxedValue(deployer, 'local.shutdownTimeout') === '-1'
      ? undefined
      : duration('local.shutdownTimeout');
  return {
    timeoutMs: duration('timeout') || null,
    retries: integer('retries', 0, MOST_RETRIES),
    retryBackoffMs: duration('retry-backoff') ?? 1000,
    stopGraceMs: duration('stop-grace') ?? scdfGrace ?? 30_000,
    priority: integer('priority', -PRIORITY_RANGE, PRIORITY_RANGE),
  };
}
