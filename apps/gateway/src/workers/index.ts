import type { Subject } from '../subject.js';

export const workers: Subject = {
  controllers: [],
};
