import {
  ALL_TIME,
  type HalPage,
  LOCK_STATES,
  LOCK_TYPES,
  type LockResource,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { lockResource, noSuchExecution, parseInterval } from '@millrace/launch';
import { Database, findExecutions, listLocks } from '@millrace/store';
import { Controller, Delete, Get, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Closing } from '../http/closing.js';
import { Id, Input, paging, Seconds } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { RunningLocks } from './running-locks.js';

const Patience = Seconds.min(0).max(365 * 86_400);

const Listing = z.object({
  page: paging.page,
  size: paging.size,
  dataSource: Text.optional(),
  executionId: Id.optional(),
  state: z.string().toLowerCase().pipe(z.enum(LOCK_STATES)).optional(),
});
const Reading = z.object({ id: Id });
const Taking = z.object({
  id: Id,
  interval: Text.optional(),
  type: z.string().toLowerCase().pipe(z.enum(LOCK_TYPES)).default('exclusive'),
  timeout: Patience.default(300),
  wait: Patience.default(Infinity),
});
const Releasing = z.object({ id: Id, lockId: Id.optional() });

@Controller('tasks')
export class LocksController {
  constructor(
    private readonly database: Database,
    private readonly locks: RunningLocks,
    private readonly closing: Closing,
  ) {}

  @Get('locks')
  @Requires('VIEW')
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Linker() hal: Hal,
  ): Promise<HalPage<LockResource>> {
    const page = await listLocks(this.database.pool, input, input);
    return hal.page('lockResourceList', page, input, lockResource);
  }

  @Get('executions/:id/locks')
  @Requires('VIEW', { ownTask: true })
  async ofExecution(@Input(Reading) { id }: z.output<typeof Reading>): Promise<LockResource[]> {
    const [execution] = await findExecutions(this.database.pool, [id]);
    if (!execution) throw noSuchExecution(id);
    return execution.standing?.locks.map(lockResource) ?? [];
  }

  @Post('executions/:id/locks')
  @Requires('DEPLOY', { ownTask: true })
  async take(
    @Input(Taking) { id, interval, ...request }: z.output<typeof Taking>,
    @Who() who: Principal,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<LockResource> {
    const span = interval === undefined ? ALL_TIME : parseInterval(interval);
    const lock = await this.locks.take(id, { ...request, span }, who, this.closing.of(reply));
    void reply.status(lock.state === 'waiting' ? 202 : 200);
    return lock;
  }

  @Delete('executions/:id/locks')
  @Requires('DEPLOY', { ownTask: true })
  release(
    @Input(Releasing) { id, lockId }: z.output<typeof Releasing>,
    @Who() who: Principal,
  ): Promise<LockResource[]> {
    return this.locks.release(id, lockId, who);
  }
}
