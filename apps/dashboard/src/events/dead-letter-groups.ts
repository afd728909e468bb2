import type { DeadLetterGroupResource } from '@millrace/client';
import type { UseQueryResult } from '@tanstack/react-query';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';

/** Counting them is a call to the broker for each group, so a busy overview does it at intervals. */
export function useDeadLetterGroups({
  pushed,
}: {
  pushed: boolean;
}): UseQueryResult<DeadLetterGroupResource[]> {
  return useData(['dead-letter-groups', pushed], () => client.events.deadLetters.groups(), {
    pushed,
    everyMs: 10_000,
  });
}
