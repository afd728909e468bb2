export type { BrokerServerOptions, RunningBroker } from './broker-process.js';
export { installKafka, installOnce, installRabbitMq, javaTools } from './install.js';
export { startKafka } from './kafka.js';
export { startRabbitMq } from './rabbitmq.js';
export { run } from './programs.js';
