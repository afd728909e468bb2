import { plainLinks, type Subject } from '../subject.js';
import { DeadLettersController } from './dead-letters.controller.js';
import { MessagesController } from './messages.controller.js';
import { SubscriptionGroups } from './subscription-groups.js';
import { SubscriptionsController } from './subscriptions.controller.js';
import { Subscriptions } from './subscriptions.js';

export const events: Subject = {
  controllers: [DeadLettersController, MessagesController, SubscriptionsController],
  providers: [SubscriptionGroups, Subscriptions],
  links: {
    ...plainLinks('subscriptions', 'dead-letters'),
    'events/destination': '/events/{destination}',
  },
};
