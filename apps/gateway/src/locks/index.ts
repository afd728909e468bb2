import { plainLinks, type Subject } from '../subject.js';
import { LocksController } from './locks.controller.js';
import { QueriesController } from './queries.controller.js';
import { RunningLocks } from './running-locks.js';

export const locks: Subject = {
  controllers: [LocksController, QueriesController],
  providers: [RunningLocks],
  links: plainLinks('tasks/locks'),
};
