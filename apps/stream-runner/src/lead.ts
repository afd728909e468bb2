import { setTimeout as sleep } from 'node:timers/promises';
import {
  changeCatalog,
  type Database,
  doubtInstances,
  type Session,
  tryLeadStreams,
  vouchForStreams,
} from '@millrace/store';

const RETRY_MS = 1_000;

/** Of several runners, one runs all the streams and the others stand by. */
export class Lead {
  /** Set while this runner leads, and fires when it no longer does. */
  term: AbortSignal | undefined;
  /** True when another runner is known to lead, as opposed to the database being away. */
  standingBy = false;
  private readonly session: Session;

  constructor(database: Database, runnerId: string, onChange: () => void) {
    this.session = database.session(async (client, lost) => {
      for (;;) {
        const role = await tryLeadStreams(client, runnerId);
        const wasStandingBy = this.standingBy;
        this.standingBy = role === 'standing-by';
        if (role === 'leading') break;
        if (this.standingBy !== wasStandingBy) onChange();
        await sleep(RETRY_MS, null, { signal: lost });
      }
      await changeCatalog(database, doubtInstances);
      await vouchForStreams(client);
      lost.throwIfAborted();
      this.term = lost;
      lost.addEventListener('abort', () => {
        this.term = undefined;
        onChange();
      });
      onChange();
    });
  }

  close(): Promise<void> {
    return this.session.close();
  }
}
