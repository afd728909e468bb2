export * from './batched.js';
export * from './loop.js';
export * from './outbox-relay.js';
export * from './registry-requests.js';
export * from './resources.js';
export * from './signing.js';
export * from './secrets.js';
export * from './heartbeat.js';
