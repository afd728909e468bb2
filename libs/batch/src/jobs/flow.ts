import { invalid } from '../errors.js';
import type { Step } from '../steps/step.js';

const ENDINGS = ['$END', '$FAIL', '$STOP'];

export function checkFlow(steps: Step[]): void {
  const names = steps.map(({ name }) => name);
  if (steps.length === 0) throw invalid('INVALID_JOB', 'A job needs at least one step.');
  steps.forEach(({ name, on = {} }, place) => {
    if (!name) throw invalid('INVALID_JOB', `Step ${place + 1} has no name.`);
    if (names.indexOf(name) < place) throw invalid('INVALID_JOB', `Two steps are named "${name}".`);
    const unknown = Object.values(on).find((target) => ![...names, ...ENDINGS].includes(target));
    if (unknown === undefined) return;
    throw invalid(
      'INVALID_JOB',
      `Step "${name}" leads to "${unknown}", which is not a step of the job.`,
      `Use one of ${[...names, ...ENDINGS].join(', ')}.`,
    );
  });
}

/** Where the most specific pattern that matches leads: fewest `*`, then fewest `?`, then longest. */
export function transitionFor(step: Step, exitCode: string): string | undefined {
  const count = (pattern: string, wildcard: string): number => pattern.split(wildcard).length;
  const catchAll = (pattern: string): number => Number(pattern === '*');
  return Object.entries(step.on ?? {})
    .filter(([pattern]) => matches(pattern, exitCode))
    .sort(
      ([a], [b]) =>
        catchAll(a) - catchAll(b) ||
        count(a, '*') - count(b, '*') ||
        count(a, '?') - count(b, '?') ||
        b.length - a.length,
    )[0]?.[1];
}

function matches(pattern: string, text: string): boolean {
  const source = pattern.replace(/[\\^$.+()[\]{}|]/g, '\\$&').replaceAll('?', '.');
  return new RegExp(`^${source.replace(/\*+/g, '.*')}$`, 's').test(text);
}
