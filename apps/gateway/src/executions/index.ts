import { plainLinks, type Subject } from '../subject.js';
import { CleanUpController } from './clean-up.controller.js';
import { ExecutionsController } from './executions.controller.js';
import { LaunchController } from './launch.controller.js';
import { LogsController } from './logs.controller.js';
import { PlatformsController } from './platforms.controller.js';
import { ExecutionWatch } from './watch.js';

export const executions: Subject = {
  controllers: [
    CleanUpController,
    ExecutionsController,
    LaunchController,
    LogsController,
    PlatformsController,
  ],
  providers: [ExecutionWatch],
  links: {
    ...plainLinks(
      'tasks/platforms',
      'tasks/executions',
      'tasks/executions/current',
      'tasks/thinexecutions',
    ),
    'tasks/executions/name': '/tasks/executions{?name}',
    'tasks/executions/execution': '/tasks/executions/{id}{?schemaTarget}',
    'tasks/executions/launch': '/tasks/executions/launch?name={name}{&properties,arguments}',
    'tasks/executions/external': '/tasks/executions/external/{externalExecutionId}{?platform}',
    'tasks/info/executions': '/tasks/info/executions{?completed,name,days}',
    'tasks/logs': '/tasks/logs/{taskExternalExecutionId}{?platformName,schemaTarget}',
  },
};
