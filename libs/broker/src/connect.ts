import type { Database } from '@millrace/store';
import { AdaptedBroker } from './adapted-broker.js';
import type { Adapter, Log } from './adapter.js';
import type { Broker } from './broker.js';
import { BuiltInAdapter } from './built-in/built-in-adapter.js';
import { parseBrokerUrl } from './remote/broker-url.js';
import { RemoteAdapter } from './remote/remote-adapter.js';

export interface BrokerSettings {
  /** Without one, messages go through a queue in the database. */
  url?: string;
  database: Database;
  log: Log;
}

/** Resolves even if the broker is down, and connects when it returns. A refused login rejects. */
export async function connectBroker(settings: BrokerSettings): Promise<Broker> {
  return new AdaptedBroker(await openAdapter(settings), settings.log);
}

async function openAdapter({ url, database, log }: BrokerSettings): Promise<Adapter> {
  if (!url) return BuiltInAdapter.open(database, log);
  const address = parseBrokerUrl(url);
  const { dial } = await (address.product === 'Kafka'
    ? import('./kafka/kafka-connection.js')
    : import('./rabbitmq/rabbitmq-connection.js'));
  return RemoteAdapter.open(address, (lifetime) => dial(address, lifetime, log), log);
}
