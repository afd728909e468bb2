import { plainLinks, type Subject } from '../subject.js';
import { StreamDefinitionsController } from './definitions.controller.js';
import { StreamDeploymentsController } from './deployments.controller.js';
import { StreamPlanner } from './planner.js';
import { RuntimeController } from './runtime.controller.js';
import { Streams } from './streams.js';
import { StreamWatch } from './watch.js';

const INSTANCE = 'runtime/apps/{appId}/instances/{instanceId}';

export const streams: Subject = {
  controllers: [StreamDefinitionsController, StreamDeploymentsController, RuntimeController],
  providers: [StreamPlanner, Streams, StreamWatch],
  links: {
    ...plainLinks(
      'streams/definitions',
      'streams/deployments',
      ...[
        '{name}',
        'history/{name}',
        'manifest/{name}/{version}',
        'platform/list',
        'rollback/{name}/{version}',
        'update/{name}',
        'scale/{streamName}/{appName}/instances/{count}',
      ].map((rest) => `streams/deployments/${rest}`),
      'streams/logs',
      'streams/logs/{streamName}',
      'streams/logs/{streamName}/{appName}',
      'runtime/streams/{streamNames}',
      'runtime/apps',
      'runtime/apps/{appId}',
      'runtime/apps/{appId}/instances',
      INSTANCE,
      `${INSTANCE}/post`,
    ),
    // SCDF's client fills in the first, for a post too.
    [`${INSTANCE}/actuator`]: [
      `/${INSTANCE}/actuator?endpoint={endpoint}`,
      `/${INSTANCE}/actuator`,
    ],
    'streams/definitions/definition': '/streams/definitions/{name}',
    'streams/validation': '/streams/validation/{name}',
    'streams/deployments/deployment': '/streams/deployments/{name}',
    'streams/deployments/{name}{?reuse-deployment-properties}':
      '/streams/deployments/{name}?reuse-deployment-properties=false',
    'runtime/streams': '/runtime/streams{?names}',
  },
};
