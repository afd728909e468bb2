import {
  type AuditAction,
  type BackfillReceipt,
  type BackfillRequest,
  MillraceError,
  type NewSchedule,
  SCHEDULE_DEFAULTS,
  type ScheduleChange,
} from '@millrace/contracts';
import { type Caller, noSuchDefinition, Planner } from '@millrace/launch';
import {
  addFirings,
  cancelWaitingBackfill,
  changeSchedules,
  Database,
  findAllSchedules,
  findDefinitions,
  findSchedule,
  type LaunchableDefinition,
  type Queryable,
  recordAudit,
  removeSchedules,
  saveSchedule,
  setNextOccurrences,
  type StoredSchedule,
  wakeSchedulers,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { occurrencesToBackfill } from './backfill-range.js';
import { invalidSchedule, noSuchSchedule } from './errors.js';
import { FiringStarter } from './firing-starter.js';
import { launchOrder } from './launch-order.js';
import { recordFirings } from './record-firings.js';
import { changedSettings, checkSchedule, maskedSettings } from './settings.js';
import { Timetable } from './timetable.js';

type Draft = Pick<StoredSchedule, 'name' | 'taskName' | 'settings'>;

/** What operators do to schedules. Each change is audited, and wakes the schedulers. */
@Injectable()
export class Schedules {
  constructor(
    private readonly database: Database,
    private readonly planner: Planner,
    private readonly starter: FiringStarter,
  ) {}

  /** Like `update`, it resolves to warnings about the parts that have no effect. */
  async create(
    { scheduleName: name, taskDefinitionName: taskName, paused, ...given }: NewSchedule,
    caller: Caller,
  ): Promise<string[]> {
    const settings = changedSettings({ expression: '', ...SCHEDULE_DEFAULTS }, given);
    const draft = { name, taskName, settings };
    const warnings = await this.checkNow(draft, caller);
    await changeSchedules(this.database, async (tx, now) => {
      if (await findSchedule(tx, name)) throw duplicate(name);
      await saveSchedule(tx, { ...draft, nextAt: paused ? null : await firstAfter(draft, now) });
      await noteChange(tx, 'CREATE', [draft], caller);
    });
    return warnings;
  }

  async update(
    name: string,
    { taskDefinitionName, ...change }: ScheduleChange,
    caller: Caller,
  ): Promise<string[]> {
    const changed = ({ taskName, settings }: StoredSchedule): Draft => ({
      name,
      taskName: taskDefinitionName ?? taskName,
      settings: changedSettings(settings, change),
    });
    const warnings = await this.checkNow(
      changed(await getSchedule(this.database.pool, name)),
      caller,
    );
    await changeSchedules(this.database, async (tx, now) => {
      const current = await getSchedule(tx, name);
      const draft = changed(current);
      // An occurrence that is due at this moment is kept, unless the timing itself changes.
      const isRetimed =
        draft.settings.expression !== current.settings.expression ||
        draft.settings.timeZone !== current.settings.timeZone;
      const nextAt = current.nextAt && isRetimed ? await firstAfter(draft, now) : current.nextAt;
      await saveSchedule(tx, { ...draft, nextAt });
      await noteChange(tx, 'UPDATE', [draft], caller);
    });
    return warnings;
  }

  destroy(which: { name?: string; taskName?: string }, caller: Caller): Promise<void> {
    return changeSchedules(this.database, async (tx) =>
      noteChange(tx, 'DELETE', await removeSchedules(tx, which), caller),
    );
  }

  /** Without a name, all. Resolves to the names of those that it changed. */
  setPaused(name: string | undefined, paused: boolean, caller: Caller): Promise<string[]> {
    return changeSchedules(this.database, async (tx, now) => {
      const named = name === undefined ? await findAllSchedules(tx) : [await getSchedule(tx, name)];
      const changed = named.filter(({ nextAt }) => (nextAt === null) !== paused);
      for (const each of changed) each.nextAt = paused ? null : await firstAfter(each, now);
      await setNextOccurrences(tx, changed);
      await noteChange(tx, 'UPDATE', changed, caller, { paused });
      return changed.map((each) => each.name);
    });
  }

  /** Resolves to the firing's id, once it is launched or is known to wait, fail or be skipped. */
  async trigger(name: string, caller: Caller): Promise<number> {
    const [id] = await changeSchedules(this.database, async (tx, now) => {
      const schedule = await getSchedule(tx, name);
      const time = new Date(now.getTime() - now.getMilliseconds());
      await noteChange(tx, 'DEPLOY', [schedule], caller, { triggered: time });
      const { overlap } = schedule.settings;
      const occurrences = [{ time, cause: 'manual' as const }];
      return recordFirings(tx, [{ schedule, overlap, occurrences }], caller.name);
    });
    const firing = (await this.starter.findStartable()).find(({ firingId }) => firingId === id);
    if (firing) await this.starter.start(firing);
    return id as number;
  }

  async backfill(
    name: string,
    { concurrency = 1, dryRun, ...range }: BackfillRequest,
    caller: Caller,
  ): Promise<BackfillReceipt> {
    const { settings, nextAt } = await getSchedule(this.database.pool, name);
    const timetable = await Timetable.of(settings);
    const times = occurrencesToBackfill(timetable, range, new Date());
    if (!dryRun)
      await changeSchedules(this.database, async (tx) => {
        const schedule = await getSchedule(tx, name);
        await addFirings(
          tx,
          times.map((logicalTime) => ({
            scheduleId: schedule.id,
            logicalTime,
            cause: 'backfill',
            state: 'waiting',
            reason: null,
            concurrency,
            overdueAt: null,
          })),
        );
        await noteChange(tx, 'DEPLOY', [schedule], caller, { backfill: range, concurrency });
      });
    return {
      count: times.length,
      first: timetable.zone.format(times[0] as Date),
      last: timetable.zone.format(times.at(-1) as Date),
      paused: nextAt === null,
    };
  }

  cancelBackfill(name: string, caller: Caller): Promise<number> {
    return changeSchedules(this.database, async (tx) => {
      const schedule = await getSchedule(tx, name);
      const cancelled = await cancelWaitingBackfill(tx, schedule.id);
      await noteChange(tx, 'UNDEPLOY', [schedule], caller, { cancelled });
      return cancelled;
    });
  }

  /** Plans a launch, so that a mistake is found now and not by tonight's firing. */
  async check(
    draft: Draft,
    definition: LaunchableDefinition | undefined,
    caller: Caller,
  ): Promise<string[]> {
    await checkSchedule(draft.name, draft.settings);
    if (!definition) throw noSuchDefinition(draft.taskName);
    if (definition.parentName !== null)
      throw invalidSchedule(
        `${definition.name} is a step of the composed task ${definition.parentName}.`,
        `Schedule ${definition.parentName}, or define the step as a task of its own.`,
      );
    if (definition.appName === null && draft.settings.version)
      throw invalidSchedule(
        `${definition.name} is a composed task, so it has no one version to pin.`,
        'Pin its steps with properties: version.<label>=<version>.',
      );
    const order = await launchOrder(draft, new Date(), caller);
    return (await this.planner.plan(order, definition)).warnings;
  }

  private async checkNow(draft: Draft, caller: Caller): Promise<string[]> {
    const [definition] = await findDefinitions(this.database.pool, [draft.taskName]);
    return this.check(draft, definition, caller);
  }
}

export async function getSchedule(db: Queryable, name: string): Promise<StoredSchedule> {
  const schedule = await findSchedule(db, name);
  if (!schedule) throw noSuchSchedule(name);
  return schedule;
}

async function firstAfter({ settings }: Draft, now: Date): Promise<Date> {
  return (await Timetable.of(settings)).after(now);
}

async function noteChange(
  tx: Queryable,
  action: AuditAction,
  schedules: Draft[],
  caller: Caller,
  details?: object,
): Promise<void> {
  const entries = schedules.map(({ name, taskName, settings }) => ({
    operation: 'SCHEDULE' as const,
    action,
    subject: name,
    data: JSON.stringify({
      taskDefinitionName: taskName,
      ...(details ?? maskedSettings(settings)),
    }),
    platform: settings.platform,
    createdBy: caller.name,
  }));
  await Promise.all([recordAudit(tx, entries), wakeSchedulers(tx)]);
}

function duplicate(name: string): MillraceError {
  return new MillraceError('DUPLICATE_SCHEDULE', {
    kind: 'conflict',
    message: `There is already a schedule named ${name}.`,
    remedy: 'Choose another name, or change that one with "millrace task schedule update".',
  });
}
