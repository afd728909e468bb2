import { plainLinks, type Subject } from '../subject.js';
import { DefinitionsController } from './definitions.controller.js';

export const definitions: Subject = {
  controllers: [DefinitionsController],
  links: {
    ...plainLinks('tasks/definitions'),
    'tasks/definitions/definition': '/tasks/definitions/{name}',
    'tasks/validation': '/tasks/validation/{name}',
  },
};
