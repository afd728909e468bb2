import { plainLinks, type Subject } from '../subject.js';
import type { Kind } from './kind.js';
import { AppKind } from './kinds/apps.js';
import { ScheduleKind } from './kinds/schedules.js';
import { StreamKind } from './kinds/streams.js';
import { SubscriptionKind } from './kinds/subscriptions.js';
import { TaskKind } from './kinds/tasks.js';
import { ManifestsController } from './manifests.controller.js';
import { KINDS, Manifests } from './manifests.js';

const kinds = [AppKind, TaskKind, ScheduleKind, SubscriptionKind, StreamKind];

export const manifests: Subject = {
  controllers: [ManifestsController],
  providers: [
    ...kinds,
    { provide: KINDS, inject: kinds, useFactory: (...all: Kind[]) => all },
    Manifests,
  ],
  links: plainLinks('manifest'),
};
