import { plainLinks, type Subject } from '../subject.js';
import { AboutController } from './about.controller.js';

export const about: Subject = {
  controllers: [AboutController],
  links: plainLinks('about', 'schema/versions', 'schema/targets'),
};
