import { plainLinks, type Subject } from '../subject.js';
import { AboutController } from './about.controller.js';
import { OldIds } from './old-ids.js';

export const about: Subject = {
  controllers: [AboutController],
  providers: [OldIds],
  links: plainLinks('about', 'schema/versions', 'schema/targets'),
};
