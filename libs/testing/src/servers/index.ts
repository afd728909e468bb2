export {
  type BrokerServerOptions,
  freePorts,
  type RunningBroker,
  spawnTied,
  untilPrinted,
} from './broker-process.js';
export { createCertificate } from './certificate.js';
export {
  installDockerCompose,
  installKafka,
  installOnce,
  installPromtool,
  installRabbitMq,
  installWithConda,
  javaTools,
} from './install.js';
export { startKafka } from './kafka.js';
export { type RunningCluster, startKubernetes } from './kubernetes/control-plane.js';
export { installChart, TASK_NAMESPACE } from './kubernetes/chart.js';
export { run } from './programs.js';
export { startRabbitMq } from './rabbitmq.js';
export { type ImageRegistry, type Podman, setUpPodman, startRegistry } from './containers.js';
