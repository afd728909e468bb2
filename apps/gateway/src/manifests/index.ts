import type { Subject } from '../subject.js';

export const manifests: Subject = {
  controllers: [],
};
