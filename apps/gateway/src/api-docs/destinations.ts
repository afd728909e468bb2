// Read by tools/api-shapes.js, which makes the API's description from these types.
import type {
  DeadLetterAlert,
  ErrorResource,
  RefusalEvent,
  ScheduleEvent,
  TaskEvent,
} from '@millrace/contracts';

export interface ErrorBody {
  _embedded: { errors: ErrorResource[] };
}

/** The members of Spring Batch's payloads that subscribers can rely on. */
interface BatchRun {
  id: number;
  status: string;
  exitStatus: { exitCode: string; exitDescription: string };
}

interface StepEvent
  extends
    BatchRun,
    Record<`${'read' | 'write' | 'filter' | 'commit' | 'rollback' | 'skip'}Count`, number> {
  jobExecutionId: number;
  stepName: string;
}

interface JobEvent extends BatchRun {
  jobInstance: { id: number; jobName: string };
  stepExecutions: StepEvent[];
}

/** What Millrace publishes on each destination. */
export interface Published {
  'task-events': TaskEvent | RefusalEvent;
  'schedule-events': ScheduleEvent;
  'dead-letter-events': DeadLetterAlert;
  'job-execution-events': JobEvent;
  'step-execution-events': StepEvent;
  /** Bare text, without quotes, as on the three item destinations. */
  'chunk-events': string;
  'item-read-events': string;
  'item-process-events': string;
  'item-write-events': string;
  /** Bare text for a skipped read, and otherwise the item. */
  'skip-events': unknown;
}
