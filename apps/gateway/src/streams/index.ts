import type { Subject } from '../subject.js';

export const streams: Subject = {
  controllers: [],
};
