import { setMaxListeners } from 'node:events';

interface Progress {
  /** In ascending order, because that is the order in which they are taken. */
  unacknowledged: Set<number>;
  next: number;
  committed: number;
}

/**
 * What a member has taken between two rebalances. Messages end in any order, but Kafka keeps one
 * offset for a partition, so the one to commit is that of the oldest unacknowledged message.
 */
export class Generation {
  private readonly partitions = new Map<number, Progress>();
  private readonly ending = new AbortController();
  readonly ended = this.ending.signal;
  held = 0;

  constructor() {
    setMaxListeners(Infinity, this.ended);
  }

  end(): void {
    this.ending.abort();
  }

  /** Returns the function that acknowledges the message. */
  take(partition: number, offset: number): () => void {
    const progress = this.partitions.get(partition) ?? {
      unacknowledged: new Set<number>(),
      next: offset,
      committed: offset,
    };
    this.partitions.set(partition, progress);
    progress.unacknowledged.add(offset);
    progress.next = offset + 1;
    this.held++;
    return () => {
      progress.unacknowledged.delete(offset);
      this.held--;
    };
  }

  /** Passes the offsets that have moved to `commit`, and remembers them if that succeeds. */
  async commitWith(
    commit: (offsets: { partition: number; offset: number }[]) => Promise<void>,
  ): Promise<void> {
    const moved = [...this.partitions].flatMap(([partition, progress]) => {
      const [offset = progress.next] = progress.unacknowledged;
      return offset === progress.committed ? [] : [{ partition, offset, progress }];
    });
    if (moved.length === 0) return;
    await commit(moved);
    for (const { progress, offset } of moved) progress.committed = offset;
  }
}
