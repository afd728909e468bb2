import {
  callLaunchers,
  type Candidate,
  claimChosen,
  type Execution,
  findCandidates,
  findFreeSlots,
  findLauncherLoads,
  type LauncherKind,
  type LauncherLoad,
  type PlatformLimit,
  type Queryable,
} from '@millrace/store';

/** Whether a launcher, were it empty, could run a task. */
export function couldRun(
  { labels, capacity }: LauncherKind,
  needs: Pick<Candidate, 'labels' | 'slots'>,
): boolean {
  return needs.slots <= (capacity ?? Infinity) && needs.labels.every((one) => labels.includes(one));
}

function room({ capacity, used }: LauncherLoad): number {
  return (capacity ?? Number.MAX_SAFE_INTEGER) - used;
}

/**
 * Hands out free slots down the queue. It plans for all launchers, so that one of them does not take
 * for a later task the slot that an earlier task needs on another.
 */
export class Placement {
  /** The launcher of each execution that has been placed. */
  readonly chosen = new Map<number, string>();
  /** Those that can still take something. */
  launchers: LauncherLoad[];

  constructor(
    private readonly preferredId: string,
    launchers: LauncherLoad[],
    readonly freeSlots: Map<string, number>,
  ) {
    this.launchers = structuredClone(launchers).filter((launcher) => room(launcher) > 0);
  }

  /** Returns false when the candidate has to wait. Offer them in the order of the queue. */
  offer(candidate: Candidate): boolean {
    const { id, platform, slots, availabilityGroup, pinnedTo } = candidate;
    const suitable = this.launchers.filter(
      (launcher) =>
        couldRun(launcher, candidate) &&
        (pinnedTo ?? launcher.id) === launcher.id &&
        !launcher.groups.some((group) => group === availabilityGroup),
    );
    const [roomiest] = suitable.toSorted((a, b) => room(b) - room(a));
    const free = this.freeSlots.get(platform) ?? 0;
    if (!roomiest || free <= 0) return false;

    // Slots are saved up for a large task, or a stream of small ones would keep it out for ever.
    if (free < slots) this.freeSlots.set(platform, 0);
    else if (room(roomiest) < slots) this.close(roomiest);
    else {
      const launcher =
        suitable.find((each) => each.id === this.preferredId && room(each) >= slots) ?? roomiest;
      this.chosen.set(id, launcher.id);
      this.freeSlots.set(platform, free - slots);
      launcher.used += slots;
      if (availabilityGroup !== null) launcher.groups.push(availabilityGroup);
      if (room(launcher) <= 0) this.close(launcher);
    }
    return this.chosen.has(id);
  }

  private close(launcher: LauncherLoad): void {
    this.launchers = this.launchers.filter((each) => each !== launcher);
  }
}

/** Like `claimExecutions`, where not any slot will do for any task. Call `lockExecutions` first. */
export async function claimPlaced(
  tx: Queryable,
  launcherId: string,
  platforms: PlatformLimit[],
): Promise<Execution[]> {
  const placement = new Placement(
    launcherId,
    ...(await Promise.all([findLauncherLoads(tx, launcherId), findFreeSlots(tx, platforms)])),
  );
  const { chosen, freeSlots } = placement;
  // One that has to wait stood where a later one might fit, so the queue is read further.
  for (let allPlaced = false; !allPlaced && placement.launchers.length > 0;) {
    const open = platforms
      .map(({ name, maxConcurrentTasks }) => ({
        name,
        maxConcurrentTasks,
        free: freeSlots.get(name) ?? 0,
      }))
      .filter(({ free }) => free > 0);
    if (open.length === 0) break;
    const candidates = await findCandidates(tx, open, placement.launchers, [...chosen.keys()]);
    allPlaced = candidates.map((candidate) => placement.offer(candidate)).every(Boolean);
  }

  const own = [...chosen.keys()].filter((id) => chosen.get(id) === launcherId);
  const others = [...new Set(chosen.values())].filter((id) => id !== launcherId);
  const [claimed] = await Promise.all([
    own.length > 0 ? claimChosen(tx, launcherId, own) : [],
    others.length > 0 && callLaunchers(tx, others),
  ]);
  return claimed;
}
