export * from './firings.js';
export * from './history.js';
export * from './schedules.js';
