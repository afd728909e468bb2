export * as messageQueue from './message-queue.js';
