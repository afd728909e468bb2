import { Launches, Planner } from '@millrace/launch';
import { FiringStarter } from '@millrace/schedules';
import { Module } from '@nestjs/common';
import { Retention } from './retention.js';
import { Scheduler } from './scheduler.js';

@Module({ providers: [FiringStarter, Launches, Planner, Retention, Scheduler] })
export class SchedulerModule {}
