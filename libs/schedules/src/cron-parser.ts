// A CommonJS package that is imported on demand has no named exports in the bundle. This file has.
export { CronExpressionParser } from 'cron-parser';
