export { sliceText } from './arbitrate.js';
export { groupOf, lockResource, waitOf } from './explain.js';
export { parseInterval } from './interval.js';
export { claimPlaced } from './placement.js';
export { settleLocks } from './settle-locks.js';
