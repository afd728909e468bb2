import type { Subject } from '../subject.js';

export const jobs: Subject = {
  controllers: [],
};
