import type { Subject } from '../subject.js';

export const dashboard: Subject = {
  controllers: [],
};
