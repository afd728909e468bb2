import {
  isReservedVariable,
  type ProcessPlan,
  type SourcedProperties,
  type WorkerRequest,
  type WorkersRequest,
  variableName,
} from '@millrace/contracts';
import {
  type Caller,
  checkLaunchOnly,
  invalidLaunch,
  type LaunchOrder,
  merge,
  policyOf,
  relaxed,
} from '@millrace/launch';
import type { Execution } from '@millrace/store';

const LONGEST_NAME = 255;

/** The manager holds these for the whole job, so a worker that asked for them would wait for ever. */
const MANAGERS_OWN = new Set(
  [
    'data-source',
    'interval',
    'group-id',
    'lock-type',
    'required-capacity',
    'availability-group',
    'ready-check',
    'can-restore',
  ].map(relaxed),
);

export type Manager = Execution & { plan: ProcessPlan };

export interface PlannedWorker {
  order: LaunchOrder;
  /** The worker is told its own id once it has one. */
  plan: (executionId?: number) => ProcessPlan;
}

/** A worker is its manager's program with its manager's properties, and so has no more reach. */
export function planWorkers(
  manager: Manager,
  request: WorkersRequest,
  caller: Caller,
): PlannedWorker[] {
  const { revision, app, appProperties, launchProperties, placeholders } = manager.plan;
  const deployerProperties = workerDeployerProperties(manager, request, caller);
  const policy = policyOf(deployerProperties);
  policy.priority = Math.min(policy.priority, manager.plan.policy.priority);
  const common = { revision, app, appProperties, launchProperties, placeholders };

  return request.workers.map((worker) => {
    const { stepExecutionId, args = manager.plan.args, env = {} } = worker;
    Object.keys(env).forEach(checkVariable);
    const name = workerName(manager, request, worker);
    const idempotencyKey = `worker-${manager.id}-${stepExecutionId}`;
    const plan = (executionid?: number): ProcessPlan => {
      const told = Object.entries({
        'job-execution-id': request.jobExecutionId,
        'step-execution-id': stepExecutionId,
        'step-name': worker.stepName,
        name,
        parentExecutionId: manager.id,
        ...(executionid && { executionid }),
      }).map(([key, value]) => [`spring.cloud.task.${key}`, String(value)] as const);
      const variables = request.defaultArgsAsEnv ? told : [];
      const options = request.defaultArgsAsEnv ? [] : told;
      return {
        ...common,
        kind: 'process',
        deployerProperties,
        policy,
        args: [...args, ...options.map(([key, value]) => `--${key}=${value}`)],
        env: {
          ...env,
          ...manager.plan.env,
          ...Object.fromEntries(variables.map(([key, value]) => [variableName(key), value])),
        },
      };
    };
    return { order: { request: { name, idempotencyKey }, caller, parentId: manager.id }, plan };
  });
}

/** It has a colon, which no task's name has, so a worker cannot pass for a run of another task. */
function workerName(
  manager: Manager,
  { applicationName = manager.name, jobName }: WorkersRequest,
  { stepName, partitionName }: WorkerRequest,
): string {
  const end = [...`:${partitionName}`].slice(0, LONGEST_NAME / 2).join('');
  const start = [...`${applicationName}_${jobName}_${stepName}`];
  return start.slice(0, LONGEST_NAME - end.length).join('') + end;
}

function workerDeployerProperties(
  { plan }: Manager,
  { deploymentProperties = {} }: WorkersRequest,
  caller: Caller,
): SourcedProperties {
  const given = Object.entries(deploymentProperties).map(
    ([key, value]) =>
      [key.replace(/^(spring\.cloud\.deployer|deployer\.[^.]+)\./, ''), value] as const,
  );
  const addressed = given.map(([key, value]) => [`deployer.${plan.app.name}.${key}`, value]);
  checkLaunchOnly(caller, Object.fromEntries(addressed));
  const inherited = Object.entries(plan.deployerProperties)
    .filter(([key]) => !MANAGERS_OWN.has(relaxed(key)))
    .map(([key, { value, source }]) => ({ source, properties: { [key]: value } }));
  return merge(
    [...inherited, { source: 'launch', properties: Object.fromEntries(given) }],
    relaxed,
  );
}

function checkVariable(name: string): void {
  if (/^[A-Za-z_][\w.-]*$/.test(name) && !isReservedVariable(name)) return;
  throw invalidLaunch(
    `A worker cannot be given the variable "${name}": it is not a variable's name, is Millrace's own, or changes how programs are run.`,
    'Leave it out. A worker inherits what its manager inherited.',
  );
}
