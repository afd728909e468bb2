import type { Subject } from '../subject.js';

export const events: Subject = {
  controllers: [],
};
