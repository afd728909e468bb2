export * from './dead-letter-alerts.js';
export * from './groups.js';
export * from './subscriptions.js';
