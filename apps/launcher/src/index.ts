import { Launches, Planner } from '@millrace/launch';
import { Resources } from '@millrace/service';
import { Module } from '@nestjs/common';
import { ExternalStops } from './external-stops.js';
import { TaskSpecs } from './invocation/task-specs.js';
import { LaunchRequestsController } from './launch-requests.controller.js';
import { LauncherHome } from './launcher-home.js';
import { Launcher } from './launcher.js';
import { OutputShipper } from './output-shipper.js';
import { Readiness } from './readiness/readiness.js';

export { launcherDirectories, stopTasksIn } from './launcher-home.js';
export { Launcher };

@Module({
  controllers: [LaunchRequestsController],
  providers: [
    ExternalStops,
    Launcher,
    Launches,
    OutputShipper,
    Planner,
    Readiness,
    TaskSpecs,
    { provide: LauncherHome, inject: [Resources], useFactory: LauncherHome.open },
  ],
})
export class LauncherModule {}
