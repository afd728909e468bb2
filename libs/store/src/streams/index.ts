export * from './stream-definitions.js';
export * from './stream-instances.js';
export * from './stream-logs.js';
export * from './stream-memory.js';
export * from './stream-releases.js';
export * from './stream-runner.js';
