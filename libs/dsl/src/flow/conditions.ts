import type { Transition } from '../task/definition.js';

type Condition = Pick<Transition, 'condition' | 'on'>;

/** Chooses among one step's transitions, whatever the order in which they were written. */
export class Conditions<T extends Condition> {
  private readonly byExitCode = new Map<number | null, T>();
  private readonly byExactStatus = new Map<string, T>();
  private readonly wildcards: { pattern: string; transition: T }[] = [];

  constructor(transitions: readonly T[]) {
    for (const transition of transitions) {
      const pattern = transition.condition.trim() === '' ? '*' : transition.condition;
      // SCDF compares a number with the exit message, so a number is an exact status too.
      if (/[*?]/.test(pattern)) this.wildcards.push({ pattern, transition });
      else keepFirst(this.byExactStatus, pattern, transition);
      if (transition.on === 'exit-code') keepFirst(this.byExitCode, Number(pattern), transition);
    }
    this.wildcards.sort((a, b) => moreSpecificFirst(a.pattern, b.pattern));
  }

  choose(exitCode: number | null, exitStatus: string): T | undefined {
    const exact = this.byExactStatus.get(exitStatus);
    const coded = this.byExitCode.get(exitCode);
    // An exit code says more than COMPLETED or FAILED, and less than a child's own message.
    const plain = exitStatus === 'COMPLETED' || exitStatus === 'FAILED';
    const chosen = plain ? (coded ?? exact) : (exact ?? coded);
    if (chosen) return chosen;
    for (const { pattern, transition } of this.wildcards) {
      if (matches(pattern, exitStatus)) return transition;
    }
    return undefined;
  }
}

function keepFirst<K, V>(map: Map<K, V>, key: K, value: V): void {
  if (!map.has(key)) map.set(key, value);
}

function moreSpecificFirst(a: string, b: string): number {
  const count = (pattern: string, wildcard: string): number => pattern.split(wildcard).length;
  const matchesAll = (pattern: string): number => Number(!/[^*]/.test(pattern));
  return (
    matchesAll(a) - matchesAll(b) ||
    count(a, '*') - count(b, '*') ||
    count(a, '?') - count(b, '?') ||
    Number(a > b) - Number(a < b)
  );
}

/** Not a regular expression, whose time would grow exponentially with the number of stars. */
function matches(pattern: string, status: string): boolean {
  let inPattern = 0;
  let inStatus = 0;
  let afterStar = -1;
  let starTookUpTo = 0;
  while (inStatus < status.length) {
    const wanted = pattern[inPattern];
    if (wanted === '*') {
      afterStar = ++inPattern;
      starTookUpTo = inStatus;
    } else if (wanted === '?' || wanted === status[inStatus]) {
      inPattern++;
      inStatus++;
    } else if (afterStar >= 0) {
      inPattern = afterStar;
      inStatus = ++starTookUpTo;
    } else {
      return false;
    }
  }
  while (pattern[inPattern] === '*') inPattern++;
  return inPattern === pattern.length;
}
