export * from '../catalog/rehearsal.js';
export * from '../retention/index.js';
export * from './firings.js';
export * from './history.js';
export * from './schedules.js';
