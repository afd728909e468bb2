import { Launches, Planner } from '@millrace/launch';
import { FiringStarter } from '@millrace/schedules';
import { Module } from '@nestjs/common';
import { Scheduler } from './scheduler.js';

@Module({ providers: [FiringStarter, Launches, Planner, Scheduler] })
export class SchedulerModule {}
