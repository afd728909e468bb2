import { Loop, Resources } from '@millrace/service';
import { foldTallies } from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';

const FOLD_MS = 10_000;

/** Keeps the totals of lists quick to read. They are exact without it. */
@Injectable()
export class Tallies implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly loop: Loop;

  constructor({ database, log }: Resources) {
    this.loop = new Loop({ purpose: 'add up the totals of lists', log, sweepMs: FOLD_MS }, () =>
      foldTallies(database),
    );
  }

  onApplicationBootstrap(): void {
    this.loop.wake();
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.loop.stop();
  }
}
