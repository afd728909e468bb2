import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { type Broker, connectBroker } from '@millrace/broker';
import { TASK_EVENTS, type TaskEvent } from '@millrace/contracts';
import type { Stage } from './stage.js';

/** What is kept of each delivery of an event. */
export type Heard = Pick<TaskEvent, 'executionId' | 'eventId' | 'sequence' | 'state'>;

// The database's own account of each change, against which a missing event shows.
const RECORD_CHANGES = `
  CREATE SCHEMA chaos;
  CREATE TABLE chaos.copied (run text, n int);
  CREATE TABLE chaos.change (execution_id bigint, sequence int, state text);
  CREATE FUNCTION chaos.note_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
  BEGIN
    IF NEW.state IS DISTINCT FROM OLD.state THEN
      INSERT INTO chaos.change VALUES (NEW.id, NEW.sequence, NEW.state);
    END IF;
    RETURN NULL;
  END $$;
  CREATE TRIGGER note_change AFTER INSERT OR UPDATE ON millrace.execution
    FOR EACH ROW EXECUTE FUNCTION chaos.note_change();`;

/** Hears task events as users do: in a group on the broker, and through a subscription's webhook. */
export class Witness {
  readonly heard: Record<'broker' | 'webhook', Heard[]> = { broker: [], webhook: [] };

  private constructor(readonly broker: Broker) {}

  static async attend(stage: Stage): Promise<Witness> {
    const { database, client } = stage;
    await database.pool.query(RECORD_CHANGES);
    const broker = await connectBroker({ url: stage.broker?.url, database, log: () => undefined });
    stage.atClose(() => broker.close());
    const witness = new Witness(broker);
    await broker.subscribe({ destination: TASK_EVENTS, group: 'witness' }, async ({ body }) =>
      witness.note('broker', JSON.parse(body.toString())),
    );

    const server = createServer((request, response) => {
      json(request).then(
        (event) => response.end(witness.note('webhook', event)),
        () => response.destroy(),
      );
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    stage.atClose(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    await client.events.subscriptions.create({
      name: 'witness',
      action: { type: 'webhook', url, key: 'the key of the witness' },
    });
    return witness;
  }

  private note(way: keyof Witness['heard'], event: unknown): undefined {
    const { executionId, eventId, sequence, state } = event as TaskEvent;
    this.heard[way].push({ executionId, eventId, sequence, state });
  }
}
