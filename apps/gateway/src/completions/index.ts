import type { Subject } from '../subject.js';
import { CompletionsController } from './completions.controller.js';

export const completions: Subject = {
  controllers: [CompletionsController],
  links: {
    'completions/stream': '/completions/stream{?start,detailLevel}',
    'completions/task': '/completions/task{?start,detailLevel}',
  },
};
