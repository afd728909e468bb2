export * from './database.js';
export * from './message-queue/index.js';
export * from './outbox/outbox.js';
export * from './queries.js';
export type { Session } from './session.js';
export * from './signals.js';
