import type { Subject } from '../subject.js';

export const schedules: Subject = {
  controllers: [],
};
