export { withoutDialect } from './dialects.js';
export * from './errors.js';
export * from './fire-due.js';
export * from './firing-starter.js';
export * from './schedules.js';
export { maskedSettings } from './settings.js';
export * from './timetable.js';
