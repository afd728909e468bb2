import type { ExecutionState } from './executions.js';

export const SCHEDULE_EVENTS = 'schedule-events';

/** What a firing does when the schedule's last run has not ended. */
export const OVERLAP_POLICIES = ['skip', 'queue', 'replace', 'allow'] as const;
export type OverlapPolicy = (typeof OVERLAP_POLICIES)[number];

/** Which of the occurrences that passed while no scheduler ran are fired afterwards. */
export const CATCH_UP_POLICIES = ['none', 'latest', 'all'] as const;
export type CatchUpPolicy = (typeof CATCH_UP_POLICIES)[number];

/** All that an operator decides about a schedule. Durations are text, such as `90m`. */
export interface ScheduleSettings {
  expression: string;
  /** An IANA name, such as `Europe/Berlin`. */
  timeZone: string;
  arguments: string[];
  properties: Record<string, string>;
  /** Null follows the app's default version. */
  version: string | null;
  platform: string | null;
  overlap: OverlapPolicy;
  catchUp: CatchUpPolicy;
  catchUpWindow: string;
  /** A run that has not ended this long after its logical time is reported as overdue. */
  overdueAfter: string | null;
}

export const SCHEDULE_DEFAULTS: Omit<ScheduleSettings, 'expression'> = {
  timeZone: 'UTC',
  arguments: [],
  properties: {},
  version: null,
  platform: null,
  overlap: 'skip',
  catchUp: 'latest',
  catchUpWindow: '24h',
  overdueAfter: null,
};

export interface NewSchedule extends Partial<ScheduleSettings> {
  scheduleName: string;
  taskDefinitionName: string;
  expression: string;
  paused?: boolean;
}

/** What is left out stays, and null clears. A value sent back as it was masked stays too. */
export interface ScheduleChange extends Partial<ScheduleSettings> {
  taskDefinitionName?: string;
}

export interface ScheduleResource extends ScheduleSettings {
  scheduleName: string;
  taskDefinitionName: string;
  /** For SCDF's clients: the properties, with the expression among them. */
  scheduleProperties: Record<string, string>;
  paused: boolean;
  /** Null while it is paused. */
  nextFireTime: string | null;
  lastFiring: FiringResource | null;
}

export interface DetailedScheduleResource extends ScheduleResource {
  /** The next occurrences, each with the offset of the schedule's zone. */
  nextFireTimes: string[];
  /** How many runs of its backfills have yet to be launched. */
  waitingBackfill: number;
  /** After a change: the parts of it that have no effect. */
  warnings: string[];
}

export type FiringCause = 'schedule' | 'catch-up' | 'manual' | 'backfill';

/** `failed` means that nothing could be launched. How a run ended is its execution's state. */
export type FiringState = 'waiting' | 'launched' | 'skipped' | 'failed' | 'cancelled';

export interface FiringResource {
  firingId: number;
  logicalTime: string;
  createTime: string;
  cause: FiringCause;
  state: FiringState;
  reason: string | null;
  overdue: boolean;
  /** Null unless it launched an execution that is still on record. */
  executionId: number | null;
  executionState: ExecutionState | null;
}

export interface BackfillRequest {
  /** A date or a time, in the schedule's zone unless it has an offset. Both ends are included. */
  from: string;
  to: string;
  /** How many of its runs may be under way at once. Default 1. */
  concurrency?: number;
  /** Only counts the occurrences. */
  dryRun?: boolean;
}

export interface BackfillReceipt {
  count: number;
  first: string;
  last: string;
  /** A paused schedule holds its backfill until it is resumed. */
  paused: boolean;
}

/** A message on `schedule-events`. */
export interface ScheduleEvent {
  eventId: string;
  state: 'skipped' | 'failed' | 'overdue';
  scheduleName: string;
  taskName: string;
  logicalTime: string;
  reason: string;
  /** The overdue run, if it has been launched. */
  executionId: number | null;
}
