import type { Subject } from '../subject.js';

export const composed: Subject = {
  controllers: [],
};
