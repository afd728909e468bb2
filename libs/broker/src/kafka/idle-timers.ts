// @ts-expect-error kafkajs has no types for its own modules.
import RequestQueue from 'kafkajs/src/network/requestQueue/index.js';

interface RequestQueueInternals {
  pending: unknown[];
  scheduleCheckPendingRequests(): void;
}

const { prototype } = RequestQueue as { prototype: RequestQueueInternals };
const schedule = prototype.scheduleCheckPendingRequests;

/**
 * In kafkajs 2.2.4 a connection with no request pending sets a timer with a negative delay, whose
 * callback sets it again: a thousand wake-ups a second. No option prevents that, and queueing a
 * request sets the timer anyway.
 */
prototype.scheduleCheckPendingRequests = function (this: RequestQueueInternals): void {
  if (this.pending.length > 0) schedule.call(this);
};
