import { Planner } from '@millrace/launch';
import { Module } from '@nestjs/common';
import { Runner } from './runner.js';

@Module({ providers: [Planner, Runner] })
export class ComposedTaskRunnerModule {}
