export * from './broker.js';
export * from './connect.js';
export { LARGEST_BODY } from './limits.js';
export * from './nest/broker-client.js';
export * from './nest/broker-server.js';
export { parseBrokerUrl } from './remote/broker-url.js';
