import { MillraceError } from '@millrace/client';
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query';
import { sleep } from './sleep.js';

export const SESSION_KEY = ['session'];

function noticeLogout(error: Error): void {
  if (error instanceof MillraceError && error.kind === 'unauthenticated')
    void queries.invalidateQueries({ queryKey: SESSION_KEY });
}

// A server on this machine is there even when the browser thinks itself offline.
const always = { networkMode: 'always' } as const;

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeLogout }),
  mutationCache: new MutationCache({ onError: noticeLogout, onSuccess: () => void refresh() }),
  defaultOptions: { queries: { ...always, retry: false, gcTime: 60_000 }, mutations: always },
});

export interface DataOptions {
  /** Default: true. False for what is costly to read, or does not change. */
  pushed?: boolean;
  /** Also reads it this often, for what changes without notice. */
  everyMs?: number;
  enabled?: boolean;
}

/** Reads from the server, and again whenever it tells of a change. */
export function useData<Data>(
  key: unknown[],
  read: () => Promise<Data>,
  { pushed = true, everyMs, enabled }: DataOptions = {},
): UseQueryResult<Data> {
  return useQuery({
    queryKey: key,
    queryFn: read,
    meta: { pushed },
    refetchInterval: everyMs,
    refetchOnWindowFocus: false,
    placeholderData: keepPreviousData,
    enabled,
  });
}

/** A read that hangs, as when its service is down, holds up the others no longer than this. */
const LONGEST_ROUND_MS = 2000;

let isDue = false;
let isRefreshing = false;

/** Reads what is on screen again. Calls that arrive meanwhile share one more round. */
export async function refresh(): Promise<void> {
  isDue = true;
  if (isRefreshing) return;
  isRefreshing = true;
  const pushed = {
    predicate: ({ meta }: { meta?: Record<string, unknown> }) => meta?.pushed === true,
  };
  while (isDue) {
    // A read that is already under way may have missed the change.
    isDue = queries.isFetching({ ...pushed, type: 'active' }) > 0;
    const began = performance.now();
    await Promise.race([
      queries.invalidateQueries(pushed, { cancelRefetch: false }),
      sleep(LONGEST_ROUND_MS),
    ]);
    // Resting as long as the round took keeps a page from taking over a busy server.
    await sleep(performance.now() - began);
  }
  isRefreshing = false;
}
