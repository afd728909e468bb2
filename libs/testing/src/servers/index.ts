export type { BrokerServerOptions, RunningBroker } from './broker-process.js';
export { installKafka, installRabbitMq } from './install.js';
export { startKafka } from './kafka.js';
export { startRabbitMq } from './rabbitmq.js';
