export * from './broker.js';
export * from './connect.js';
export * from './nest/broker-client.js';
export * from './nest/broker-server.js';
