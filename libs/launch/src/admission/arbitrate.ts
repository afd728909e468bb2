import { covers, intervalText, overlaps } from '@millrace/contracts';
import type { LockEntry, Ruling } from '@millrace/store';
import { canJoin, isHeld, LockLedger } from './lock-ledger.js';

export function sliceText(lock: Pick<LockEntry, 'dataSource' | 'start' | 'end'>): string {
  const interval = intervalText(lock);
  return interval ? `"${lock.dataSource}" for ${interval}` : `all of "${lock.dataSource}"`;
}

/**
 * Decides the requests that are due, by priority and then by age. A request is granted when no holder
 * is in its way and it would pass no earlier waiter that it conflicts with. When only holders of a
 * lower priority are in its way, they are revoked, and it waits until they have gone.
 */
export function arbitrate(entries: readonly LockEntry[], firstVersion: number): Ruling[] {
  const ledger = new LockLedger(entries);
  const rulings = new Map<number, Ruling>();
  const rule = (ruling: Ruling): unknown => rulings.set(ruling.lockId, ruling);
  let nextVersion = firstVersion;

  function refuse(request: LockEntry, reason: string): void {
    ledger.withdraw(request);
    rule({ type: 'refuse', lockId: request.id, reason });
  }

  /** Returns what it has to wait for, unless it was granted. */
  function serve(request: LockEntry): LockEntry | undefined {
    const { holders, cover } = ledger.surroundings(request);
    const ahead = awaitedInheritance(ledger, request) ?? ledger.predecessor(request, cover);
    if (ahead) return ahead;
    // The youngest is likely to be the last to go, which spares looking again after each of the others.
    const firm = holders.findLast((held) => !held.revoked && held.priority >= request.priority);
    if (firm) return firm;
    for (const held of holders.filter(({ revoked }) => !revoked)) {
      held.revoked = true;
      const reason = `Execution ${request.executionId} (priority ${request.priority}) revoked its lock on ${sliceText(held)}`;
      rule({ type: 'revoke', lockId: held.id, reason });
    }
    if (holders.length > 0) return holders.at(-1);
    const joined = cover
      .filter((held) => canJoin(request, held))
      .reduce((newest, held) => Math.max(newest, held.version ?? 0), 0);
    const version = joined || nextVersion++;
    ledger.grant(request, version);
    rule({ type: 'grant', lockId: request.id, version });
    return undefined;
  }

  for (const request of ledger.due) {
    const straddled = straddledInheritance(ledger, request);
    if (straddled) {
      refuse(
        request,
        `Its lock on ${sliceText(request)} partly overlaps the one that its ancestor, execution ${straddled.ownerId}, has on ${sliceText(straddled)}. It must lie wholly inside or outside.`,
      );
      continue;
    }
    const blocker = serve(request);
    if (blocker) rule({ type: 'wait', lockId: request.id, blockedBy: blocker.id });
  }

  for (const request of ledger.due.filter(({ nested }) => nested)) {
    for (let cycle; ledger.isWaiting(request) && (cycle = ledger.cycleThrough(request));) {
      const youngest = cycle.reduce((a, b) => (b.nested && b.id > a.id ? b : a));
      const members = new Intl.ListFormat('en').format(
        cycle.map(({ executionId }) => String(executionId)),
      );
      refuse(
        youngest,
        `Deadlock: executions ${members} wait for each other's locks, and the request for ${sliceText(youngest)} was the youngest.`,
      );
    }
  }
  return [...rulings.values()];
}

/** A child holds nothing of its own before it has what it inherits. */
function awaitedInheritance(ledger: LockLedger, request: LockEntry): LockEntry | undefined {
  if (!request.nested) return undefined;
  return ledger
    .ofExecution(request.executionId)
    .find((row) => row.origin === 'inherited' && ledger.isWaiting(row));
}

function straddledInheritance(ledger: LockLedger, request: LockEntry): LockEntry | undefined {
  if (!request.nested) return undefined;
  const touched = request.lineage
    .flatMap((id) => ledger.ofExecution(id))
    .filter(
      (row) =>
        row.ownerId !== request.executionId &&
        (isHeld(row) || row.origin === 'inherited') &&
        row.dataSource === request.dataSource &&
        overlaps(row, request),
    );
  return touched.some((row) => covers(row, request)) ? undefined : touched[0];
}
