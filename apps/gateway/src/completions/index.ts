import type { Subject } from '../subject.js';

export const completions: Subject = {
  controllers: [],
};
