export * from './identity.js';
export * from './lock.js';
export * from './process-group.js';
