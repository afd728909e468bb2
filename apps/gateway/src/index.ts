import { Launches, Planner } from '@millrace/launch';
import { RegistryClient } from '@millrace/service';
import { Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import { AboutController } from './about/about.controller.js';
import { AccessGuard } from './access/access.guard.js';
import { AppsController } from './apps/apps.controller.js';
import { AuditController } from './audit/audit.controller.js';
import { DefinitionsController } from './definitions/definitions.controller.js';
import { CleanUpController } from './executions/clean-up.controller.js';
import { ExecutionsController } from './executions/executions.controller.js';
import { LaunchController } from './executions/launch.controller.js';
import { LogsController } from './executions/logs.controller.js';
import { PlatformsController } from './executions/platforms.controller.js';
import { ExecutionWatch } from './executions/watch.js';
import { ErrorFilter } from './http/errors.js';

export { ExecutionWatch };
export { httpAdapter } from './http/server.js';

@Module({
  controllers: [
    AboutController, AppsController, AuditController, CleanUpController, DefinitionsController, ExecutionsController,
    LaunchController, LogsController, PlatformsController,
  ],
  providers: [
    ExecutionWatch, Launches, Planner, RegistryClient,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_FILTER, useClass: ErrorFilter },
  ],
})
export class GatewayModule {}
