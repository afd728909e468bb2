import { plainLinks, type Subject } from '../subject.js';
import { OverviewController } from './overview.controller.js';
import { PagesController } from './pages.controller.js';
import { UpdatesController } from './updates.controller.js';

export const dashboard: Subject = {
  controllers: [OverviewController, PagesController, UpdatesController],
  links: plainLinks('dashboard'),
};
