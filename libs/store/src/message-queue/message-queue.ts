export * from './dead-letters.js';
export * from './groups.js';
export * from './members.js';
export * from './messages.js';
