import { connect as connectTcp, isIP } from 'node:net';
import { connect as connectTls } from 'node:tls';
import kafkajs, { type Cluster, type ISocketFactory, type Kafka, type SASLOptions } from 'kafkajs';
import type { BrokerAddress } from '../remote/broker-url.js';
import { readEveryCompression } from './codecs.js';
import './idle-timers.js';

readEveryCompression();

/** Few and short, because a client that keeps failing is replaced by a new one. */
export const RETRY = { retries: 5, initialRetryTime: 50, maxRetryTime: 500 };

/** A client whose sockets all close when `ended` fires, whatever kafkajs is waiting for. */
export function createClient(address: BrokerAddress, ended: AbortSignal): Kafka {
  const { hosts, login, tls, options } = address;
  const mechanism = options.get('sasl')?.toLowerCase() ?? 'plain';
  const socketFactory: ISocketFactory = ({ host, port, onConnect }) => {
    ended.throwIfAborted();
    const target = { host, port, signal: ended };
    const socket = tls
      ? connectTls({ ...target, ...tls, servername: isIP(host) ? undefined : host }, onConnect)
      : connectTcp(target, onConnect);
    return socket.setNoDelay(true).setKeepAlive(true, 30_000);
  };
  return new kafkajs.Kafka({
    clientId: 'millrace',
    brokers: hosts.map(({ host, port }) => `${host}:${port}`),
    sasl: login && ({ mechanism, ...login } as SASLOptions),
    socketFactory,
    connectionTimeout: 10_000,
    retry: RETRY,
    logLevel: kafkajs.logLevel.NOTHING,
  });
}

/** Fetching and committing outside a group need the cluster, which kafkajs shows only to assigners. */
export function createCluster(client: Kafka): Cluster {
  let shown: Cluster | undefined;
  client.consumer({
    groupId: 'never-joined',
    allowAutoTopicCreation: false,
    partitionAssigners: [
      (config) => {
        shown = config.cluster;
        return kafkajs.PartitionAssigners.roundRobin(config);
      },
    ],
  });
  return shown as Cluster;
}

/** The protocol's name for what went wrong, however deeply kafkajs has wrapped it. */
export function errorType(error: unknown): string | undefined {
  if (!error) return undefined;
  const { type, cause, errors } = error as { type?: string; cause?: unknown; errors?: unknown[] };
  return type ?? errorType(cause ?? errors?.[0]);
}
