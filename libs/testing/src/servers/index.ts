export type { BrokerServerOptions, RunningBroker } from './broker-process.js';
<<<<<<< ours
export { installKafka, installOnce, installRabbitMq, javaTools } from './install.js';
=======
export { freePorts } from './broker-process.js';
export { installDockerCompose, installKafka, installRabbitMq } from './install.js';
>>>>>>> theirs
export { startKafka } from './kafka.js';
export { startRabbitMq } from './rabbitmq.js';
export { run } from './programs.js';
