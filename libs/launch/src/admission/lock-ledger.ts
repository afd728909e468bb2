import { covers, overlaps } from '@millrace/contracts';
import type { LockEntry } from '@millrace/store';

/** Negative when `a` is served first. */
function queueOrder(a: LockEntry, b: LockEntry): number {
  return b.priority - a.priority || a.id - b.id;
}

/** For two rows of one data source, leaving groups aside. A family shares its ancestors' locks. */
function conflict(a: LockEntry, b: LockEntry): boolean {
  return (
    overlaps(a, b) &&
    (a.type === 'exclusive' || b.type === 'exclusive') &&
    !a.lineage.includes(b.ownerId) &&
    !b.lineage.includes(a.ownerId)
  );
}

export function isHeld({ version }: LockEntry): boolean {
  return version !== null;
}

interface Source {
  /** Holders of the very same lock are kept together, as there may be thousands. */
  held: Map<string, LockEntry[]>;
  /** Every row that waited at first, in the order of the queue. */
  queue: LockEntry[];
}

/** A working copy of rows of the lock table, which knows what stands in a request's way. */
export class LockLedger {
  /** In the order of the queue. */
  readonly due: LockEntry[] = [];
  private readonly waiting = new Set<LockEntry>();
  private readonly places = new Map<LockEntry, number>();
  private readonly sources = new Map<string, Source>();
  private readonly byExecution = new Map<number, LockEntry[]>();

  constructor(entries: readonly LockEntry[]) {
    for (const entry of entries.map((each) => ({ ...each })).sort(queueOrder)) {
      this.byExecution.set(entry.executionId, [...this.ofExecution(entry.executionId), entry]);
      if (isHeld(entry)) {
        this.hold(entry);
        continue;
      }
      this.places.set(entry, this.sourceOf(entry).queue.push(entry) - 1);
      this.waiting.add(entry);
      if (entry.due) this.due.push(entry);
    }
  }

  isWaiting(entry: LockEntry): boolean {
    return this.waiting.has(entry);
  }

  grant(request: LockEntry, version: number): void {
    this.withdraw(request);
    request.version = version;
    this.hold(request);
  }

  withdraw(request: LockEntry): void {
    this.waiting.delete(request);
  }

  ofExecution(id: number): LockEntry[] {
    return this.byExecution.get(id) ?? [];
  }

  /**
   * The holders that a request must wait for, and the locks of its group or its family that cover it.
   * Whoever shares one of those is not in its way.
   */
  surroundings(request: LockEntry): { holders: LockEntry[]; cover: LockEntry[] } {
    const near: LockEntry[] = [];
    const cover: LockEntry[] = [];
    const isKin = (held: LockEntry): boolean => request.lineage.includes(held.ownerId);
    for (const members of this.sourceOf(request).held.values()) {
      if (!overlaps(members[0] as LockEntry, request)) continue;
      for (const held of members) {
        if (!held.revoked && covers(held, request) && (isKin(held) || canJoin(request, held))) {
          cover.push(held);
          // The later members would allow it nothing more, unless one is of its family.
          if (isKin(held) || (request.lineage.length === 1 && !request.nested)) break;
        } else if (conflict(held, request)) near.push(held);
      }
    }
    const shared = new Set(cover.map(({ version }) => version));
    return {
      cover,
      holders: near.filter(({ version }) => !shared.has(version)),
    };
  }

  /** The nearest waiter ahead that the request must not pass. */
  predecessor(request: LockEntry, cover: LockEntry[]): LockEntry | undefined {
    // A group's lock takes in newcomers only while a member from before the waiter is still there.
    // Otherwise a steady stream of members would keep the waiter out for ever.
    const mayPass = (waiter: LockEntry): boolean =>
      cover.some((held) =>
        request.lineage.includes(held.ownerId)
          ? conflict(held, waiter)
          : queueOrder(held, waiter) < 0,
      );
    const { queue } = this.sourceOf(request);
    let stalled: Set<LockEntry> | undefined;
    for (let place = (this.places.get(request) ?? 0) - 1; place >= 0; place--) {
      const waiter = queue[place] as LockEntry;
      if (!conflict(waiter, request) || !this.isWaiting(waiter) || mayPass(waiter)) continue;
      if (!request.nested || !(stalled ??= this.stalledBy(request)).has(waiter)) return waiter;
    }
    return undefined;
  }

  /** The requests on a cycle through this one, each waiting for a holder that waits for the next. */
  cycleThrough(request: LockEntry): LockEntry[] | undefined {
    const mayHoldOthers = [...this.waiting].filter(
      ({ nested, origin }) => nested || origin === 'inherited',
    );
    const paths = new Map([[request, [request]]]);
    const seen = new Set<number>();
    for (const [waiter, path] of paths) {
      for (const { executionId, priority, revoked } of this.surroundings(waiter).holders) {
        // One that can be revoked is no obstacle for ever.
        if (revoked || priority < waiter.priority || seen.has(executionId)) continue;
        if (request.lineage.includes(executionId)) return path;
        seen.add(executionId);
        for (const next of mayHoldOthers) {
          if (next.lineage.includes(executionId) && !paths.has(next))
            paths.set(next, [...path, next]);
        }
      }
    }
    return undefined;
  }

  /** The waiters that cannot be served until this request is. To queue behind one would be a deadlock. */
  private stalledBy(request: LockEntry): Set<LockEntry> {
    const stalled = new Set<LockEntry>();
    const others = new Map<string, LockEntry[]>();
    const frozen = new Set(this.ofLineage(request));
    for (const row of frozen) {
      const free: LockEntry[] = [];
      for (const waiter of others.get(row.dataSource) ?? this.sourceOf(row).queue) {
        if (!this.isWaiting(waiter)) continue;
        if (conflict(row, waiter) && (isHeld(row) || queueOrder(row, waiter) < 0)) {
          // A child's own request waits for what it inherits.
          const own = waiter.origin === 'inherited' ? this.ofExecution(waiter.executionId) : [];
          for (const each of [waiter, ...own]) stalled.add(each);
          for (const kept of this.ofLineage(waiter)) frozen.add(kept);
        } else free.push(waiter);
      }
      others.set(row.dataSource, free);
    }
    return stalled;
  }

  private hold(entry: LockEntry): void {
    const { held } = this.sourceOf(entry);
    const key = [entry.version, entry.start, entry.end, entry.type].join();
    if (!held.get(key)?.push(entry)) held.set(key, [entry]);
  }

  private ofLineage({ lineage }: LockEntry): LockEntry[] {
    return lineage.flatMap((id) => this.ofExecution(id));
  }

  private sourceOf({ dataSource }: LockEntry): Source {
    let source = this.sources.get(dataSource);
    if (!source) this.sources.set(dataSource, (source = { held: new Map(), queue: [] }));
    return source;
  }
}

/** Whether a request can become a member of a lock that covers it. */
export function canJoin(request: LockEntry, held: LockEntry): boolean {
  return (
    held.groupId === request.groupId && (held.type === 'exclusive' || request.type === 'shared')
  );
}
