export * from './apps.js';
export * from './destinations.js';
export * from './errors.js';
export * from './audit.js';
