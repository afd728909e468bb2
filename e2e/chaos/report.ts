import type { Verdict } from './campaign.js';
import type { Trend } from './soak.js';

const MOST_SHOWN = 10;

function tally(names: string[]): string {
  const counts = new Map<string, number>();
  for (const name of names.toSorted()) counts.set(name, (counts.get(name) ?? 0) + 1);
  return `${names.length} (${[...counts].map(([name, count]) => `${name} ${count}`).join(', ')})`;
}

export function describeVerdict({ evidence, violations }: Verdict): string[] {
  const { faults, accepted, executions, starts, jobs, heard } = evidence;
  return [
    `Faults: ${tally(faults.map(({ kind }) => kind))}`,
    `Accepted: ${tally(accepted.map(({ kind }) => kind))}`,
    `Executions: ${tally(executions.map(({ state }) => state))}`,
    `Occurrences: ${executions.filter(({ logicalTime }) => logicalTime).length}`,
    `Starts: ${starts.length}. Job instances: ${jobs.length}.`,
    ...Object.entries(heard).map(
      ([way, events]) =>
        `Events by ${way}: ${new Set(events.map(({ eventId }) => eventId)).size}, in ${events.length} deliveries`,
    ),
    ...Object.entries(violations).flatMap(([promise, found]) => [
      `BROKEN, ${promise}: ${found.length}`,
      ...found.slice(0, MOST_SHOWN).map((finding) => `  ${finding}`),
    ]),
  ];
}

export function describeTrend({ subject, unit, thirds, isFlat }: Trend): string {
  return `${isFlat ? 'Flat' : 'GROWING'}: ${subject}, ${thirds.join(' > ')} ${unit}`;
}
