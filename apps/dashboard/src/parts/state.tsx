import { CircleCheck, CircleDashed, CirclePlay, CircleX, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';

const ICONS = {
  good: CircleCheck,
  bad: CircleX,
  busy: CirclePlay,
  doubtful: TriangleAlert,
  quiet: CircleDashed,
};
export type Tone = keyof typeof ICONS;

const STATES: [Tone, string[]][] = [
  ['good', ['completed', 'deployed', 'live', 'up', 'valid', 'default', 'active', 'launched']],
  ['bad', ['failed', 'error', 'down', 'invalid']],
  ['busy', ['starting', 'started', 'running', 'deploying', 'held']],
  [
    'doubtful',
    ['lost', 'unknown', 'stopping', 'stopped', 'partial', 'reconnecting', 'overdue', 'revoked'],
  ],
];

export function toneOf(state: string): Tone {
  return STATES.find(([, states]) => states.includes(state.toLowerCase()))?.[0] ?? 'quiet';
}

/** The state of anything, in a word, an icon and a colour. */
export function State({ state }: { state: string }): ReactNode {
  const tone = toneOf(state);
  const Icon = ICONS[tone];
  return (
    <span className="state" data-tone={tone}>
      <Icon size={13} />
      {state.toLowerCase()}
    </span>
  );
}
