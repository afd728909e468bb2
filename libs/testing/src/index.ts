export * from './database.js';
export * from './eventually.js';
export * from './millrace.js';
export * from './plain-clients.js';
export * from './servers/index.js';
export * from './topology.js';
