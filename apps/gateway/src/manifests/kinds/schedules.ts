import { isDeepStrictEqual } from 'node:util';
import { maskArguments, SCHEDULE_DEFAULTS } from '@millrace/contracts';
import { Schedules } from '@millrace/schedules';
import { Resources } from '@millrace/service';
import { findAllSchedules } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import type { Principal, Role } from '../../access/rules.js';
import { schedulesDisabled } from '../../schedules/enabled.guard.js';
import { hideProperties } from '../hiding.js';
import { briefly, type Future, type Kind } from '../kind.js';
import type { ScheduleSchema } from '../schema.js';

type Schedule = z.output<typeof ScheduleSchema>;

@Injectable()
export class ScheduleKind implements Kind<Schedule> {
  readonly name = 'schedules';
  readonly blame = {
    INVALID_CRON_EXPRESSION: 'expression',
    INVALID_TIME_ZONE: 'timeZone',
    NO_SUCH_TASK_DEFINITION: 'task',
    INVALID_LAUNCH: 'properties',
  };

  constructor(
    private readonly resources: Resources,
    private readonly schedules: Schedules,
  ) {}

  roles(): Role[] {
    return ['SCHEDULE'];
  }

  async read(): Promise<Schedule[]> {
    const stored = await findAllSchedules(this.resources.database.pool);
    return stored.map(({ name, taskName, settings, nextAt }) => ({
      name,
      task: taskName,
      ...settings,
      paused: nextAt === null,
    }));
  }

  complete(schedule: Schedule, stored: Schedule | undefined): Schedule {
    if (!this.resources.settings.schedulesEnabled) throw schedulesDisabled();
    return { ...schedule, paused: schedule.paused ?? stored?.paused ?? false };
  }

  show(schedule: Schedule): object {
    return briefly(
      {
        ...schedule,
        arguments: maskArguments(schedule.arguments),
        properties: hideProperties(schedule.properties),
      },
      { ...SCHEDULE_DEFAULTS, paused: false },
    );
  }

  check(
    { name, task, paused, ...settings }: Schedule,
    { tasks }: Future,
    who: Principal,
  ): Promise<string[]> {
    return this.schedules.check({ name, taskName: task, settings }, tasks.get(task), who);
  }

  async save(schedule: Schedule, stored: Schedule | undefined, who: Principal): Promise<void> {
    const { name, task, paused = false, ...settings } = schedule;
    const content = { taskDefinitionName: task, ...settings };
    if (!stored)
      return void (await this.schedules.create({ ...content, scheduleName: name, paused }, who));
    // In this order it never fires with the old settings after a resume, nor the new before a pause.
    if (paused) await this.schedules.setPaused(name, true, who);
    if (!isDeepStrictEqual({ ...stored, paused }, schedule))
      await this.schedules.update(name, content, who);
    if (!paused && stored.paused) await this.schedules.setPaused(name, false, who);
  }

  remove({ name }: Schedule, who: Principal): Promise<void> {
    return this.schedules.destroy({ name }, who);
  }
}
