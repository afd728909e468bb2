import { Launches, Planner } from '@millrace/launch';
import { Module } from '@nestjs/common';
import { StreamRunner } from './stream-runner.js';

export { runnerDirectories, stopStreamAppsIn } from './folders.js';

@Module({ providers: [StreamRunner, Launches, Planner] })
export class StreamRunnerModule {}
