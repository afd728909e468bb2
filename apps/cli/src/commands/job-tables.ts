import type {
  JobExecutionResource,
  JobInstanceResource,
  SkippedItemResource,
  StepExecutionResource,
  StepProgressResource,
  ThinJobExecutionResource,
} from '@millrace/contracts';
import { facts, lines, localTime, printable, table } from '../terminal/tables.js';

const definitionStatus = (defined: boolean): string => (defined ? 'Created' : 'Destroyed');

export function jobTable(jobs: ThinJobExecutionResource[]): string {
  return table(jobs, {
    ID: (job) => job.executionId,
    'Task ID': (job) => job.taskExecutionId,
    'Job Name': (job) => job.name,
    Status: (job) => job.status,
    'Start Time': (job) => localTime(job.startDateTime),
    Duration: (job) => job.duration,
    'Step Execution Count': (job) => job.stepExecutionCount,
    'Definition Status': (job) => definitionStatus(job.defined),
  });
}

export function jobFacts({ jobExecution: detail, ...job }: JobExecutionResource): string {
  return facts({
    'Job Execution Id': job.executionId,
    'Task Execution Id': job.taskExecutionId,
    'Job Instance Id': job.jobId,
    'Job Name': job.name,
    'Create Time': localTime(detail.createTime),
    'Start Time': localTime(detail.startTime),
    'End Time': localTime(detail.endTime),
    'Step Execution Count': job.stepExecutionCount,
    'Execution Status': detail.status,
    'Exit Status': detail.exitStatus.exitCode,
    'Exit Message': detail.exitStatus.exitDescription,
    'Definition Status': definitionStatus(job.defined),
    'Job Parameters': lines(job.jobParameters),
  });
}

export function instanceTable({ jobExecutions }: JobInstanceResource): string {
  return table(jobExecutions, {
    Name: (job) => job.name,
    'Execution ID': (job) => job.executionId,
    'Step Execution Count': (job) => job.stepExecutionCount,
    Status: (job) => job.jobExecution.status,
    'Job Parameters': (job) => job.jobParametersString,
  });
}

export function stepTable(steps: StepExecutionResource[]): string {
  return table(steps, {
    ID: ({ stepExecution }) => stepExecution.id,
    'Step Name': ({ stepExecution }) => stepExecution.stepName,
    'Job Exec Id': ({ jobExecutionId }) => jobExecutionId,
    'Start Time': ({ stepExecution }) => localTime(stepExecution.startTime),
    'End Time': ({ stepExecution }) => localTime(stepExecution.endTime),
    Status: ({ stepExecution }) => stepExecution.status,
    Read: ({ stepExecution }) => stepExecution.readCount,
    Written: ({ stepExecution }) => stepExecution.writeCount,
    Skipped: ({ stepExecution }) => stepExecution.skipCount,
    'Read/s': ({ readRate }) => readRate,
  });
}

export function stepFacts({ stepExecution: step, ...more }: StepExecutionResource): string {
  const context = step.executionContext.values.flatMap((entry) => Object.entries(entry));
  return facts({
    'Step Execution Id': step.id,
    'Job Execution Id': step.jobExecutionId,
    'Step Name': step.stepName,
    'Step Type': more.stepType,
    'Start Time': localTime(step.startTime),
    'End Time': localTime(step.endTime),
    Duration: `${more.duration} ms`,
    Status: step.status,
    'Last Updated': localTime(step.lastUpdated),
    'Read Count': step.readCount,
    'Write Count': step.writeCount,
    'Filter Count': step.filterCount,
    'Read Skip Count': step.readSkipCount,
    'Process Skip Count': step.processSkipCount,
    'Write Skip Count': step.writeSkipCount,
    'Commit Count': step.commitCount,
    'Rollback Count': step.rollbackCount,
    'Exit Status': step.exitStatus.exitCode,
    'Exit Description': step.exitStatus.exitDescription,
    Context: context.map(([key, value]) => `${key} = ${JSON.stringify(value)}`).join('\n'),
  });
}

/** The estimate rests on earlier runs, so without any there is none to show. */
function completion(progress: StepProgressResource): string {
  const { finished, stepExecution, stepExecutionHistory, percentageComplete } = progress;
  if (finished) return stepExecution.status === 'COMPLETED' ? '100%' : stepExecution.status;
  return stepExecutionHistory.count > 0
    ? `about ${Math.round(percentageComplete * 100)}%`
    : 'unknown';
}

export function progressTable(progress: StepProgressResource): string {
  return table([progress], {
    ID: ({ stepExecution }) => stepExecution.id,
    'Step Name': ({ stepExecution }) => stepExecution.stepName,
    Complete: completion,
    Duration: ({ duration }) => `${duration} ms`,
    Read: ({ stepExecution }) => stepExecution.readCount,
    'Read/s': ({ readRate }) => readRate,
  });
}

export function stepLine(step: StepExecutionResource | StepProgressResource): string {
  const { stepName, status, readCount, writeCount, skipCount } = step.stepExecution;
  const counts = `read ${readCount}, written ${writeCount}, skipped ${skipCount}`;
  const pace = `${(step.duration / 1000).toFixed(1)} s, ${Math.round(step.readRate)} items/s`;
  const estimate = 'finished' in step && !step.finished ? `, complete: ${completion(step)}` : '';
  return printable(`${stepName}: ${status}, ${counts}, ${pace}${estimate}`);
}

export function skippedTable(items: SkippedItemResource[]): string {
  return table(items, {
    '#': ({ ordinal }) => ordinal,
    Phase: ({ phase }) => phase,
    Item: ({ item }) => item,
    Reason: ({ reason }) => reason,
  });
}
