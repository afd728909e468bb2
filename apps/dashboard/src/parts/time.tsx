import { useInterval } from '@mantine/hooks';
import { format, formatDistanceStrict } from 'date-fns';
import { type ReactNode, useState } from 'react';

/** The time, renewed at this interval if it is wanted. */
export function useNow(everyMs: number, isWanted = true): number {
  const [, setTicks] = useState(0);
  useInterval(() => isWanted && setTicks((ticks) => ticks + 1), everyMs, { autoInvoke: true });
  return Date.now();
}

/** In the browser's time zone, with the offset on hovering. */
export function Time({
  at,
  relative,
}: {
  at: string | null | undefined;
  relative?: boolean;
}): ReactNode {
  const now = useNow(10_000, relative === true);
  if (!at) return null;
  return (
    <time dateTime={at} title={format(at, 'EEEE yyyy-MM-dd HH:mm:ss.SSS xxx')}>
      {relative
        ? formatDistanceStrict(at, now, { addSuffix: true })
        : format(at, 'yyyy-MM-dd HH:mm:ss')}
    </time>
  );
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export interface Span {
  startTime?: string | null;
  endTime?: string | null;
}

/** Counts on while there is no end. */
export function Duration({ of: { startTime, endTime } }: { of: Span }): ReactNode {
  const now = useNow(1000, !!startTime && !endTime);
  if (!startTime) return null;
  const end = endTime ? Date.parse(endTime) : now;
  return <span className="nowrap">{formatDuration(end - Date.parse(startTime))}</span>;
}
