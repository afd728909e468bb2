export { LocalPlatform, type LocalPlatformOptions } from './local/local-platform.js';
export { stopLocalTasks } from './local/stop-local-tasks.js';
export { Masker } from './local/supervisor/masker.js';
export * from './platform.js';
export { furnish, prepareGuest, removeWorkDirectory } from './local/guest.js';
export * from './adapters.js';
export type * from './app-platform.js';
export * from './entry-point.js';
export { keepersFolder } from './docker/order.js';
