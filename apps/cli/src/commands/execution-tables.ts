import type { ExecutionResource } from '@millrace/contracts';
import { facts, lines, localTime, table } from '../terminal/tables.js';
import { lockLine } from './lock.js';

function waits({ state, waitingFor }: ExecutionResource): boolean {
  return state === 'queued' || waitingFor !== null;
}

export function executionTable(executions: ExecutionResource[]): string {
  return table(executions, {
    'Task Name': ({ taskName }) => taskName,
    ID: ({ executionId }) => executionId,
    State: ({ state, attempt, supervised }) => {
      if (!supervised) return `${state} (unsupervised)`;
      return attempt > 1 ? `${state} (attempt ${attempt})` : state;
    },
    'Start Time': ({ startTime }) => localTime(startTime),
    'End Time': ({ endTime }) => localTime(endTime),
    'Exit Code': ({ exitCode }) => exitCode,
    ...(executions.some(waits) && { Waits: (each) => (waits(each) ? each.reason : null) }),
  });
}

export function executionFacts(execution: ExecutionResource): string {
  const { state, reason, errorMessage, attempts, propertySources } = execution;
  const from = (sources: Record<string, string>) => (key: string) =>
    sources[key] ? `  (${sources[key]})` : '';
  const attemptLines = attempts.map(
    (each) =>
      `${each.attempt}: ${[each.state, localTime(each.startTime), each.reason].filter(Boolean).join(', ')}`,
  );
  return facts({
    Id: execution.executionId,
    Name: execution.taskName,
    State: execution.supervised
      ? state
      : `${state} (unsupervised: Millrace did not start it, so this is its own word)`,
    Reason: reason,
    'Start Time': localTime(execution.startTime),
    'End Time': localTime(execution.endTime),
    'Exit Code': execution.exitCode,
    'Exit Message': execution.exitMessage,
    'Error Message': errorMessage === reason ? null : errorMessage,
    Outputs: lines(execution.outputs),
    Attempts: attempts.length > 1 ? attemptLines.join('\n') : null,
    'Definition Revision': execution.definitionRevision,
    'App Version': execution.appVersion,
    'Resource URL': execution.resourceUrl,
    'CLI Arguments': execution.arguments.join('\n'),
    'App Arguments': lines(execution.appProperties, from(propertySources.app)),
    'Deployment Properties': lines(execution.deploymentProperties, from(propertySources.deployer)),
    Platform: execution.platformName,
    Priority: execution.priority || null,
    Type: execution.type === execution.appName ? null : execution.type,
    'Data Source': execution.dataSource,
    Interval: execution.interval,
    Group: execution.dataSource && execution.groupId,
    Locks: execution.locks.map(lockLine).join('\n'),
    'Parent Execution Id': execution.parentExecutionId,
    'Job Execution Ids': execution.jobExecutionIds.join(', '),
    'Task Id': execution.taskId,
    'Correlation Id': execution.correlationId,
    'Schema Target': execution.schemaTarget,
    'External Execution Id': execution.externalExecutionId,
  });
}
