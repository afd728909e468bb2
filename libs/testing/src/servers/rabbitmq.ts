import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import {
  type BrokerServerOptions,
  freePorts,
  type RunningBroker,
  startBroker,
} from './broker-process.js';
import { createCertificate } from './certificate.js';
import { installRabbitMq } from './install.js';

// Erlang would start a port mapper of its own, as a daemon that outlives the broker.
const WITH_PORT_MAPPER = 'epmd & until epmd -names >/dev/null 2>&1; do sleep 0.05; done; exec "$0"';

const ERLANG_FLAGS = [
  '-kernel inet_dist_use_interface {127,0,0,1}',
  '-start_epmd false',
  // Schedulers that spin while they wait would take the cores from what is being tested.
  '+sbwt none +sbwtdcpu none +sbwtdio none',
].join(' ');

/** Installs RabbitMQ if need be, and starts a node of its own on free loopback ports. */
export async function startRabbitMq({
  secure,
  settings: extra = [],
}: BrokerServerOptions = {}): Promise<RunningBroker> {
  const { server, erlangBin } = await installRabbitMq();
  return startBroker(async (folder) => {
    const ports = await freePorts('amqp', 'amqps', 'distribution', 'epmd');
    const password = randomBytes(12).toString('hex');
    const tls = secure ? await createCertificate(folder) : undefined;
    const settings = [
      `listeners.tcp.1 = 127.0.0.1:${ports.amqp}`,
      'default_user = millrace',
      `default_pass = ${password}`,
      'log.console = true',
      'log.file = false',
      ...extra,
    ];
    if (tls) {
      settings.push(
        `listeners.ssl.1 = 127.0.0.1:${ports.amqps}`,
        `ssl_options.cacertfile = ${tls.cert}`,
        `ssl_options.certfile = ${tls.cert}`,
        `ssl_options.keyfile = ${tls.key}`,
        'ssl_options.verify = verify_none',
        'ssl_options.fail_if_no_peer_cert = false',
      );
    }
    await writeFile(join(folder, 'rabbitmq.conf'), `${settings.join('\n')}\n`);
    await writeFile(join(folder, 'plugins'), '[].\n');
    return {
      url: `amqp://millrace:${password}@127.0.0.1:${ports.amqp}`,
      secureUrl: tls && `amqps://millrace:${password}@127.0.0.1:${ports.amqps}?ca=${tls.cert}`,
      command: ['sh', '-c', WITH_PORT_MAPPER, server],
      ready: /Server startup complete/,
      environment: {
        PATH: erlangBin + delimiter + process.env.PATH,
        HOME: folder,
        ERL_EPMD_ADDRESS: '127.0.0.1',
        ERL_EPMD_PORT: String(ports.epmd),
        RABBITMQ_NODENAME: 'millrace@localhost',
        RABBITMQ_DIST_PORT: String(ports.distribution),
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: ERLANG_FLAGS,
        RABBITMQ_CONF_ENV_FILE: join(folder, 'rabbitmq-env.conf'),
        RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
        RABBITMQ_ADVANCED_CONFIG_FILE: join(folder, 'advanced.config'),
        RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
        RABBITMQ_MNESIA_BASE: join(folder, 'data'),
        RABBITMQ_LOG_BASE: join(folder, 'log'),
      },
    };
  });
}
