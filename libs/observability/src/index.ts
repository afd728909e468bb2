export { EventObserver } from './event-observer.js';
export { createLog } from './log.js';
export { metricsText } from './metrics.js';
export { callerTrace, taskTrace } from './trace-context.js';
