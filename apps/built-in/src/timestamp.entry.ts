import { currentTask } from '@millrace/task';
import { timestamp } from './timestamp-format.js';

console.log(timestamp(currentTask().properties));
