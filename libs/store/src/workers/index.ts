export * from './slots.js';
export * from './workers.js';
