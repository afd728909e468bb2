import type pg from 'pg';
import { filter, map, type Observable, Subject } from 'rxjs';
import { Session } from './session.js';

const CHANNEL = 'millrace';

/** SQL that sends a signal when the transaction commits. Equal signals of one transaction are merged. */
export function signalSql(topic: string, subjectSql = "''"): string {
  return `pg_notify('${CHANNEL}', '${topic} ' || ${subjectSql})`;
}

/**
 * Wake-ups between services, sent by the commit that they announce. A signal says only where to
 * look: the tables hold the facts. None is delivered while the connection is down, so after each
 * (re)connection every listener receives null, which means "look at everything".
 */
export class Signals {
  private readonly received = new Subject<{ topic: string; subject: string } | null>();
  private readonly session: Session;

  constructor(config: pg.ClientConfig) {
    this.session = new Session(config, async (client) => {
      client.on('notification', ({ payload = '' }) => {
        const space = payload.indexOf(' ');
        this.received.next({ topic: payload.slice(0, space), subject: payload.slice(space + 1) });
      });
      await client.query(`LISTEN ${CHANNEL}`);
      this.received.next(null);
    });
  }

  on(topic: string): Observable<string | null> {
    return this.received.pipe(
      filter((signal) => signal === null || signal.topic === topic),
      map((signal) => signal?.subject ?? null),
    );
  }

  async close(): Promise<void> {
    await this.session.close();
    this.received.complete();
  }
}
