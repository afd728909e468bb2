import type { Subject } from '../subject.js';
import { WorkersController } from './workers.controller.js';
import { Workers } from './workers.js';

export const workers: Subject = {
  controllers: [WorkersController],
  providers: [Workers],
};
