// Installs or starts real brokers: `node tools/run.js tools/servers/main.ts install|start [broker]`.
import { once } from 'node:events';
import {
  installKafka,
  installRabbitMq,
  type RunningBroker,
  startKafka,
  startRabbitMq,
} from '@millrace/testing';

const brokers = [
  { name: 'rabbitmq', install: installRabbitMq, start: startRabbitMq },
  { name: 'kafka', install: installKafka, start: startKafka },
];

const [action, only] = process.argv.slice(2);
const chosen = brokers.filter(({ name }) => only === undefined || name === only);

if (action === 'install' && chosen.length > 0) await installAll();
else if (action === 'start' && chosen.length > 0) await serveUntilStopped();
else {
  console.error('Usage: node tools/run.js tools/servers/main.ts install|start [rabbitmq|kafka]');
  process.exitCode = 2;
}

async function installAll(): Promise<void> {
  for (const { name, install } of chosen) {
    await install();
    console.log(`${name} is installed.`);
  }
}

async function serveUntilStopped(): Promise<void> {
  const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  const running: RunningBroker[] = [];
  try {
    for (const { name, start } of chosen) {
      const broker = await start();
      running.push(broker);
      console.log(`${name}: ${broker.url}`);
    }
    console.log('Pass a URL as --broker-url. Ctrl-C stops the brokers and deletes their data.');
    await stopped;
  } finally {
    await Promise.all(running.map((broker) => broker.stop()));
  }
}
