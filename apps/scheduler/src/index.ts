import { Launches, Planner } from '@millrace/launch';
import { FiringStarter } from '@millrace/schedules';
import { Module } from '@nestjs/common';
import { Retention } from './retention.js';
import { Scheduler } from './scheduler.js';
import { Tallies } from './tallies.js';

@Module({ providers: [FiringStarter, Launches, Planner, Retention, Scheduler, Tallies] })
export class SchedulerModule {}
