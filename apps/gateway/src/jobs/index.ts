import { plainLinks, type Subject } from '../subject.js';
import { JobRestarts } from './job-restarts.js';
import { JobsController } from './jobs.controller.js';
import { StepsController } from './steps.controller.js';

const STEPS = '/jobs/executions/{jobExecutionId}/steps';

export const jobs: Subject = {
  controllers: [JobsController, StepsController],
  providers: [JobRestarts],
  links: {
    ...plainLinks('jobs/executions', 'jobs/thinexecutions'),
    'jobs/executions/name': '/jobs/executions{?name}',
    'jobs/executions/status': '/jobs/executions{?status}',
    'jobs/executions/execution': '/jobs/executions/{id}',
    'jobs/executions/execution/steps': STEPS,
    'jobs/executions/execution/steps/step': `${STEPS}/{stepId}`,
    'jobs/executions/execution/steps/step/progress': `${STEPS}/{stepId}/progress`,
    'jobs/instances/name': '/jobs/instances{?name}',
    'jobs/instances/instance': '/jobs/instances/{id}',
    'jobs/thinexecutions/name': '/jobs/thinexecutions{?name}',
    'jobs/thinexecutions/jobInstanceId': '/jobs/thinexecutions{?jobInstanceId}',
    'jobs/thinexecutions/taskExecutionId': '/jobs/thinexecutions{?taskExecutionId}',
  },
};
