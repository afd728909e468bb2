import type { RunStepResource } from '@millrace/client';
import type { ReactNode } from 'react';
import { toneOf } from '../parts/state.js';
import { formatDuration, useNow } from '../parts/time.js';

/** A bar for each step, from its start to its end. Plain elements keep hundreds of rows cheap. */
export function Timeline({
  steps,
  onSelect,
}: {
  steps: RunStepResource[];
  onSelect(label: string): void;
}): ReactNode {
  const now = useNow(
    1000,
    steps.some(({ state }) => state === 'running'),
  );
  const rows = steps
    .map((step) => ({
      ...step,
      // A step of an earlier run would stretch the scale over the time between the runs.
      start: step.startTime && !step.carriedOver ? Date.parse(step.startTime) : Infinity,
      end: step.endTime ? Date.parse(step.endTime) : now,
    }))
    .sort((a, b) => Number(b.carriedOver) - Number(a.carriedOver) || a.start - b.start || 0);
  const started = rows.filter(({ start }) => start < Infinity);
  const first = Math.min(...started.map(({ start }) => start));
  const length = Math.max(...started.map(({ end }) => end)) - first || 1;
  const percent = (ms: number): string => `${(100 * ms) / length}%`;

  return (
    <div className="timeline">
      {rows.map(({ label, state, carriedOver, start, end }) => (
        <button
          key={label}
          type="button"
          title={`${label}, ${state}`}
          onClick={() => onSelect(label)}
        >
          <span>{label}</span>
          <span className="track">
            {start < Infinity && (
              <span
                data-tone={toneOf(state)}
                style={{ left: percent(start - first), width: percent(end - start) }}
              />
            )}
          </span>
          <small>
            {start < Infinity ? formatDuration(end - start) : carriedOver ? 'earlier run' : state}
          </small>
        </button>
      ))}
    </div>
  );
}
