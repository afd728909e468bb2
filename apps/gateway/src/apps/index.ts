import { plainLinks, type Subject } from '../subject.js';
import { AppsController } from './apps.controller.js';

export const apps: Subject = {
  controllers: [AppsController],
  links: plainLinks('apps'),
};
