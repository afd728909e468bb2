import type { BackfillReceipt, FiringResource, HalPage } from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { getSchedule, noSuchSchedule, Schedules } from '@millrace/schedules';
import { Database, LARGEST_CONCURRENCY, listFirings, readFiring } from '@millrace/store';
import { Controller, Delete, Get, HttpCode, Post, UseGuards } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Flag, Id, Input, paging } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { SchedulesEnabled } from './enabled.guard.js';
import { BY_SCHEDULE, Named } from './parameters.js';
import { firingResource } from './resources.js';

const Listing = Named.extend({ page: paging.page, size: paging.size });
const Backfilling = Named.extend({
  from: Text,
  to: Text,
  concurrency: Id.min(1).max(LARGEST_CONCURRENCY).optional(),
  dryRun: Flag.optional(),
});

@Controller('tasks/schedules/:name')
@UseGuards(SchedulesEnabled)
export class FiringsController {
  constructor(
    private readonly database: Database,
    private readonly schedules: Schedules,
  ) {}

  @Get('firings')
  @Requires('VIEW', BY_SCHEDULE)
  async list(
    @Input(Listing) { name, ...request }: z.output<typeof Listing>,
    @Linker() hal: Hal,
  ): Promise<HalPage<FiringResource>> {
    const { id } = await getSchedule(this.database.pool, name);
    const page = await listFirings(this.database.pool, id, request);
    return hal.page('firingResourceList', page, request, firingResource);
  }

  @Post('trigger')
  @Requires('SCHEDULE', BY_SCHEDULE)
  async trigger(
    @Input(Named) { name }: z.output<typeof Named>,
    @Who() who: Principal,
  ): Promise<FiringResource> {
    const firing = await readFiring(this.database.pool, await this.schedules.trigger(name, who));
    if (!firing) throw noSuchSchedule(name);
    return firingResource(firing);
  }

  @Post('backfill')
  @HttpCode(200)
  @Requires('SCHEDULE', BY_SCHEDULE)
  backfill(
    @Input(Backfilling) { name, ...request }: z.output<typeof Backfilling>,
    @Who() who: Principal,
  ): Promise<BackfillReceipt> {
    return this.schedules.backfill(name, request, who);
  }

  @Delete('backfill')
  @Requires('SCHEDULE', BY_SCHEDULE)
  async cancelBackfill(
    @Input(Named) { name }: z.output<typeof Named>,
    @Who() who: Principal,
  ): Promise<{ cancelled: number }> {
    return { cancelled: await this.schedules.cancelBackfill(name, who) };
  }
}
