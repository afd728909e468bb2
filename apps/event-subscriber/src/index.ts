import { Launches, Planner } from '@millrace/launch';
import { Module } from '@nestjs/common';
import { LaunchAction } from './actions/launch.js';
import { DeadLetterWatch } from './dead-letter-watch.js';
import { Subscriber } from './subscriber.js';

@Module({ providers: [DeadLetterWatch, LaunchAction, Launches, Planner, Subscriber] })
export class EventSubscriberModule {}
