import {
  type DetailedScheduleResource,
  type HalPage,
  SCHEDULE_DEFAULTS,
  type ScheduleChange,
  type ScheduleResource,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { getSchedule, invalidSchedule, Schedules, Timetable } from '@millrace/schedules';
import { Resources } from '@millrace/service';
import {
  countWaitingBackfill,
  listSchedules,
  readLatestFirings,
  type StoredSchedule,
} from '@millrace/store';
import { Controller, Delete, Get, Headers, HttpCode, Post, Put, UseGuards } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { checkCovered } from '../access/task-scope.js';
import { Id, Input, paging, Time } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { SchedulesEnabled } from './enabled.guard.js';
import { BY_SCHEDULE, BY_TASK, Creating, GivenSettings, Named } from './parameters.js';
import { scheduleResource } from './resources.js';

const PAGE_KEY = 'scheduleInfoResourceList';
const TIMES_SHOWN = 5;

const OfTask = z.object({ taskDefinitionName: Text });
const Listing = OfTask.partial().extend({
  platform: Text.optional(),
  page: paging.page,
  size: Id.optional().transform((size) => size && paging.size.parse(size)),
});
const OneOrAll = Named.partial();
const Previewing = z.object({
  expression: Text,
  timeZone: Text.default(SCHEDULE_DEFAULTS.timeZone),
  after: Time.optional(),
  count: Id.max(1000).default(TIMES_SHOWN),
});

@Controller('tasks')
@UseGuards(SchedulesEnabled)
export class SchedulesController {
  constructor(
    private readonly resources: Resources,
    private readonly schedules: Schedules,
  ) {}

  /** SCDF's clients ask for no size, and expect every schedule. */
  @Get(['schedules', 'schedules/instances/:taskDefinitionName'])
  @Requires('VIEW', BY_TASK)
  async list(
    @Input(Listing) { taskDefinitionName, platform, page, size }: z.output<typeof Listing>,
    @Linker() hal: Hal,
  ): Promise<HalPage<ScheduleResource>> {
    const { database, settings } = this.resources;
    const request = size ? { page, size } : undefined;
    const found = await listSchedules(
      database.pool,
      {
        taskName: taskDefinitionName,
        platform: settings.platforms.length > 1 ? platform : undefined,
      },
      request,
    );
    const show = await this.presenter(found.items, hal);
    return request
      ? hal.page(PAGE_KEY, found, request, show)
      : hal.whole(PAGE_KEY, found.items, show);
  }

  @Get('schedules/:name')
  @Requires('VIEW', BY_SCHEDULE)
  get(
    @Input(Named) { name }: z.output<typeof Named>,
    @Linker() hal: Hal,
  ): Promise<DetailedScheduleResource> {
    return this.present(name, [], hal);
  }

  @Get('schedule-preview')
  @Requires('VIEW', { tasks: 'none' })
  async preview(
    @Input(Previewing) { after, count, ...timing }: z.output<typeof Previewing>,
  ): Promise<string[]> {
    return (await Timetable.of(timing)).preview(after ?? new Date(), count);
  }

  /** Only a JSON request is answered with the schedule: SCDF's client reads any body as a number. */
  @Post('schedules')
  @Requires('SCHEDULE', BY_TASK)
  async create(
    @Input(Creating) input: z.output<typeof Creating>,
    @GivenSettings() { expression, ...settings }: ScheduleChange,
    @Headers('content-type') contentType: string | undefined,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<DetailedScheduleResource | undefined> {
    if (!expression)
      throw invalidSchedule(
        'The schedule has no cron expression.',
        'Send the parameter expression, or the property scheduler.cron.expression.',
      );
    const warnings = await this.schedules.create({ ...settings, ...input, expression }, who);
    if (contentType?.includes('json')) return this.present(input.scheduleName, warnings, hal);
    return undefined;
  }

  @Put('schedules/:name')
  @Requires('SCHEDULE', BY_SCHEDULE)
  async update(
    @Input(Named) { name }: z.output<typeof Named>,
    @GivenSettings() change: ScheduleChange,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<DetailedScheduleResource> {
    if (change.taskDefinitionName) checkCovered(who, change.taskDefinitionName);
    return this.present(name, await this.schedules.update(name, change, who), hal);
  }

  @Delete('schedules/:name')
  @Requires('SCHEDULE', BY_SCHEDULE)
  destroy(@Input(Named) which: z.output<typeof Named>, @Who() who: Principal): Promise<void> {
    return this.schedules.destroy(which, who);
  }

  @Delete('schedules/instances/:taskDefinitionName')
  @Requires('SCHEDULE', BY_TASK)
  destroyOfTask(
    @Input(OfTask) { taskDefinitionName }: z.output<typeof OfTask>,
    @Who() who: Principal,
  ): Promise<void> {
    return this.schedules.destroy({ taskName: taskDefinitionName }, who);
  }

  @Post(['schedules/pause', 'schedules/:name/pause'])
  @HttpCode(200)
  @Requires('SCHEDULE', BY_SCHEDULE)
  pause(
    @Input(OneOrAll) { name }: z.output<typeof OneOrAll>,
    @Who() who: Principal,
  ): Promise<string[]> {
    return this.schedules.setPaused(name, true, who);
  }

  @Post(['schedules/resume', 'schedules/:name/resume'])
  @HttpCode(200)
  @Requires('SCHEDULE', BY_SCHEDULE)
  resume(
    @Input(OneOrAll) { name }: z.output<typeof OneOrAll>,
    @Who() who: Principal,
  ): Promise<string[]> {
    return this.schedules.setPaused(name, false, who);
  }

  private async present(
    name: string,
    warnings: string[],
    hal: Hal,
  ): Promise<DetailedScheduleResource> {
    const { pool } = this.resources.database;
    const schedule = await getSchedule(pool, name);
    const waitingBackfill = await countWaitingBackfill(pool, schedule.id);
    const timetable = await Timetable.of(schedule.settings);
    const nextFireTimes = schedule.nextAt
      ? timetable.preview(new Date(schedule.nextAt.getTime() - 1), TIMES_SHOWN)
      : [];
    return {
      ...(await this.presenter([schedule], hal))(schedule),
      nextFireTimes,
      waitingBackfill,
      warnings,
    };
  }

  /** Reads the latest firings of all the schedules at once. */
  private async presenter(
    schedules: StoredSchedule[],
    hal: Hal,
  ): Promise<(schedule: StoredSchedule) => ScheduleResource> {
    const firings = await readLatestFirings(
      this.resources.database.pool,
      schedules.map(({ id }) => id),
    );
    const latest = new Map(firings.map((firing) => [firing.scheduleId, firing]));
    return (schedule) =>
      hal.withSelf(
        scheduleResource(schedule, latest.get(schedule.id)),
        'tasks',
        'schedules',
        schedule.name,
      );
  }
}
