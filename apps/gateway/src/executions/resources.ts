import { describeResource } from '@millrace/artifacts';
import {
  type AttemptResource,
  type ExecutionResource,
  intervalText,
  isFinal,
  mapValues,
  maskArguments,
  maskProperties,
  taskExecutionStatus,
  type ThinExecutionResource,
} from '@millrace/contracts';
import {
  groupOf,
  lockResource,
  schemaTargetOf,
  shownProperties,
  taskTypeOf,
  waitOf,
} from '@millrace/launch';
import type { ExecutionRecord } from '@millrace/store';
import type { Hal } from '../http/links.js';

type Attempt = NonNullable<ExecutionRecord['earlierAttempts']>[number] | ExecutionRecord;

function time(at: Date | string | null): string | null {
  return at && new Date(at).toISOString().replace('Z', '+00:00');
}

function attemptResource({
  attempt,
  state,
  startedAt,
  endedAt,
  exitCode,
  signal,
  exitMessage,
  reason,
}: Attempt): AttemptResource {
  return {
    attempt,
    state,
    startTime: time(startedAt),
    endTime: time(endedAt),
    exitCode,
    signal,
    exitMessage,
    reason,
  };
}

function thinResource(record: ExecutionRecord): ThinExecutionResource {
  const wait = waitOf(record);
  return {
    executionId: record.id,
    taskName: record.name,
    ...attemptResource(record),
    reason: wait?.reason ?? record.reason,
    waitingFor: wait?.waitingFor ?? null,
    supervised: record.plan !== null,
    errorMessage: isFinal(record.state) ? (record.appErrorMessage ?? record.reason) : null,
    externalExecutionId: record.externalId,
    parentExecutionId: record.parentId,
    taskExecutionStatus: taskExecutionStatus(record.state),
    schemaTarget: schemaTargetOf(record.generation),
    createTime: time(record.createdAt) ?? '',
  };
}

export function executionResource(record: ExecutionRecord): ExecutionResource {
  const { plan } = record;
  const process = plan?.kind === 'process' ? plan : undefined;
  const lock = plan?.policy?.lock;
  const properties = plan && shownProperties(plan);
  return {
    ...thinResource(record),
    arguments: maskArguments(plan?.args ?? record.appArguments ?? []),
    jobExecutionIds: record.jobExecutionIds,
    resourceUrl: process ? describeResource(process.app.uri) : null,
    appProperties: properties?.app ?? null,
    deploymentProperties: properties?.deployer ?? null,
    platformName: record.platform,
    composed: plan?.kind === 'graph',
    definitionRevision: plan?.revision ?? null,
    appName: process?.app.name ?? null,
    appVersion: process?.app.version ?? null,
    propertySources: {
      app: mapValues(process?.appProperties ?? {}, ({ source }) => source),
      deployer: mapValues(process?.deployerProperties ?? {}, ({ source }) => source),
    },
    priority: record.priority,
    type: plan ? taskTypeOf(plan) : null,
    groupId: groupOf(record),
    dataSource: lock?.dataSource ?? null,
    interval: lock ? intervalText(lock) : null,
    context: maskProperties(plan?.policy?.context ?? {}),
    locks: record.standing?.locks.map(lockResource) ?? [],
    stopRequested: record.stopRequested,
    outputs: record.outputs ?? {},
    attempts: [...(record.earlierAttempts ?? []), record].map(attemptResource),
    taskId: record.taskId,
    correlationId: record.correlationId,
    idempotencyKey: record.idempotencyKey,
  };
}

export function executionPath(id: number, schemaTarget: string): string {
  return `/tasks/executions/${id}?schemaTarget=${schemaTarget}`;
}

export function linkedExecution(record: ExecutionRecord, hal: Hal): ExecutionResource {
  const resource = executionResource(record);
  const log = record.externalId && {
    'tasks/logs': `/tasks/logs/${encodeURIComponent(record.externalId)}`,
  };
  return {
    ...resource,
    _links: hal.links({ self: executionPath(record.id, resource.schemaTarget), ...log }),
  };
}

export function linkedThinExecution(record: ExecutionRecord, hal: Hal): ThinExecutionResource {
  const resource = thinResource(record);
  const definition = `/tasks/definitions/${encodeURIComponent(record.name)}`;
  return {
    ...resource,
    _links: hal.links({
      self: executionPath(record.id, resource.schemaTarget),
      'tasks/definitions': definition,
    }),
  };
}
