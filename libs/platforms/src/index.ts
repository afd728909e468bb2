export { LocalPlatform, type LocalPlatformOptions } from './local/local-platform.js';
export { stopLocalTasks } from './local/stop-local-tasks.js';
export * from './platform.js';
