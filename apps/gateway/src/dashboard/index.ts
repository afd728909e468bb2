import { SessionController } from '../access/session.controller.js';
import { Sessions } from '../access/sessions.js';
import { Tokens } from '../access/tokens.js';
import type { Subject } from '../subject.js';
import { OverviewController } from './overview.controller.js';
import { PagesController } from './pages.controller.js';
import { UpdatesController } from './updates.controller.js';

export const dashboard: Subject = {
  controllers: [OverviewController, PagesController, SessionController, UpdatesController],
  providers: [Sessions, Tokens],
};
