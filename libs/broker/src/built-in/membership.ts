import type { Queryable } from '@millrace/store';

/** One database session's place in the queue. Its claims and its listeners end with it. */
export interface Membership {
  session: Queryable;
  member: number;
  lost: AbortSignal;
  /** After a failed statement nobody knows what the session holds, so it is given up. */
  abandon(error: unknown): void;
}
