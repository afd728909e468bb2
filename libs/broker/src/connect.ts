import { MillraceError } from '@millrace/contracts';
import type { Database } from '@millrace/store';
import { AdaptedBroker } from './adapted-broker.js';
import type { Adapter, Log } from './adapter.js';
import type { Broker } from './broker.js';
import { BuiltInAdapter } from './built-in/built-in-adapter.js';

export interface BrokerSettings {
  /** Without one, messages go through a queue in the database. */
  url?: string;
  database: Database;
  log: Log;
}

export async function connectBroker(settings: BrokerSettings): Promise<Broker> {
  return new AdaptedBroker(await openAdapter(settings), settings.log);
}

async function openAdapter({ url, database, log }: BrokerSettings): Promise<Adapter> {
  if (!url) return BuiltInAdapter.open(database, log);
  throw new MillraceError('INVALID_BROKER_URL', {
    kind: 'invalid',
    message: 'The broker URL names no broker that Millrace knows.',
    remedy: 'Leave it out for the built-in broker.',
  });
}
