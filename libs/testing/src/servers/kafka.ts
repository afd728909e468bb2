import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  type BrokerServerOptions,
  freePorts,
  type RunningBroker,
  startBroker,
} from './broker-process.js';
import { createCertificate } from './certificate.js';
import { installKafka } from './install.js';
import { run } from './programs.js';

const JAVA_FLAGS = ['-Xmx768m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];

const SINGLE_NODE = {
  'process.roles': 'broker,controller',
  'node.id': 1,
  'controller.listener.names': 'CONTROLLER',
  'inter.broker.listener.name': 'PLAINTEXT',
  'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL',
  'offsets.topic.replication.factor': 1,
  'offsets.topic.num.partitions': 1,
  'transaction.state.log.replication.factor': 1,
  'transaction.state.log.min.isr': 1,
  'transaction.state.log.num.partitions': 1,
  'group.initial.rebalance.delay.ms': 0,
  // As on most production clusters.
  'auto.create.topics.enable': false,
  // A killed broker may register again only once its former session has lapsed.
  'broker.heartbeat.interval.ms': 500,
  'broker.session.timeout.ms': 4_000,
};

/** Installs Kafka if need be, and starts one KRaft node on free loopback ports. */
export async function startKafka({
  secure,
  settings: extra = [],
}: BrokerServerOptions = {}): Promise<RunningBroker> {
  const { java, classPath } = await installKafka();
  return startBroker(async (folder) => {
    const ports = await freePorts('plain', 'secure', 'controller');
    const password = randomBytes(12).toString('hex');
    const tls = secure ? await createCertificate(folder) : undefined;
    const listeners = [`PLAINTEXT://127.0.0.1:${ports.plain}`];
    if (tls) listeners.push(`SASL_SSL://127.0.0.1:${ports.secure}`);
    const settings = {
      ...SINGLE_NODE,
      'log.dirs': join(folder, 'data'),
      'controller.quorum.voters': `1@127.0.0.1:${ports.controller}`,
      listeners: [...listeners, `CONTROLLER://127.0.0.1:${ports.controller}`].join(),
      'advertised.listeners': listeners.join(),
      ...(tls && (await secureSettings(folder, tls, password))),
    };
    const file = join(folder, 'server.properties');
    const lines = Object.entries(settings).map(([key, value]) => `${key}=${value}`);
    await writeFile(file, [...lines, ...extra].join('\n'));

    const jvm = [...JAVA_FLAGS, '-cp', classPath];
    const format = ['format', '-c', file, `--cluster-id=${randomBytes(16).toString('base64url')}`];
    if (tls) format.push('--add-scram', `SCRAM-SHA-512=[name=millrace,password=${password}]`);
    await run(java, [...jvm, 'kafka.tools.StorageTool', ...format]);
    return {
      url: `kafka://127.0.0.1:${ports.plain}`,
      secureUrl:
        tls && `kafka://millrace:${password}@127.0.0.1:${ports.secure}?ssl=true&ca=${tls.cert}`,
      command: [java, ...jvm, 'kafka.Kafka', file],
      ready: /Kafka Server started/,
    };
  });
}

async function secureSettings(
  folder: string,
  { cert, key }: { cert: string; key: string },
  password: string,
): Promise<Record<string, string>> {
  const keyStore = join(folder, 'keystore.pem');
  await writeFile(keyStore, [await readFile(key), await readFile(cert)]);
  const modules = 'org.apache.kafka.common.security';
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keyStore,
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': `${modules}.plain.PlainLoginModule required user_millrace="${password}";`,
    'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': `${modules}.scram.ScramLoginModule required;`,
  };
}
