export { type BrokerServerOptions, freePorts, type RunningBroker } from './broker-process.js';
export { createCertificate } from './certificate.js';
export {
  installDockerCompose,
  installKafka,
  installOnce,
  installPromtool,
  installRabbitMq,
  javaTools,
} from './install.js';
export { startKafka } from './kafka.js';
export { run } from './programs.js';
export { startRabbitMq } from './rabbitmq.js';
