export const LOCK_TYPES = ['exclusive', 'shared'] as const;
export type LockType = (typeof LOCK_TYPES)[number];

/** `revoked` is still held: its holder has been asked to stop, and has not yet gone. */
export const LOCK_STATES = ['held', 'revoked', 'waiting'] as const;
export type LockState = (typeof LOCK_STATES)[number];

/** `declared` with the launch, `inherited` from an ancestor, or `taken` while running. */
export type LockOrigin = 'declared' | 'inherited' | 'taken';

/** Milliseconds since 1970. It includes its start, and not its end. */
export interface Span {
  start: number;
  end: number;
}

/** All the times that a `Date` can hold: the span of a lock on a whole data source. */
export const ALL_TIME: Span = { start: -8.64e15, end: 8.64e15 };

export function overlaps(a: Span, b: Span): boolean {
  return a.start < b.end && b.start < a.end;
}

export function covers(outer: Span, inner: Span): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

/** As an ISO 8601 interval, or null for all time. */
export function intervalText(span: Span): string | null {
  if (covers(span, ALL_TIME)) return null;
  return [span.start, span.end]
    .map((ms) => new Date(ms).toISOString().replace('.000Z', 'Z'))
    .join('/');
}

/** One execution's hold on a slice of a data source, or its request for one. */
export interface LockResource {
  lockId: number;
  executionId: number;
  taskName: string;
  dataSource: string;
  /** Null when it is the whole data source. */
  interval: string | null;
  type: LockType;
  groupId: string;
  priority: number;
  state: LockState;
  origin: LockOrigin;
  /** Rises with each grant. Those who share a lock have the same one. Null while waiting. */
  version: number | null;
  /** True when the holder is lost, so that only its launcher or an operator can free the lock. */
  holderLost: boolean;
  /** The execution that a waiting request waits for. */
  waitingFor: number | null;
  /** Why it waits. */
  reason: string | null;
  requestTime: string;
  grantTime: string | null;
}

/** A query that a running task is asked to answer. */
export interface TaskQuery {
  queryId: number;
  query: unknown;
}

export type TaskAnswer = { answer: unknown } | { error: string };

/** The exit code with which a readiness check says "not yet". It is sysexits' EX_TEMPFAIL. */
export const NOT_READY_EXIT_CODE = 75;
