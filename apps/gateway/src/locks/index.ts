import type { Subject } from '../subject.js';

export const locks: Subject = {
  controllers: [],
};
