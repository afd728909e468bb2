export * from './expired.js';
export * from './remove.js';
