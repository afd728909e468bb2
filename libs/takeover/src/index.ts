export { takeOver, type TakeoverOptions, type TakeoverReport } from './take-over.js';
