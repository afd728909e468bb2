import { isFinal, type WorkerState } from '@millrace/contracts';
import { Name, Properties, Text } from '@millrace/contracts/schemas';
import { Database, ExecutionSignal, findWorkers, holdsSlots } from '@millrace/store';
import { Controller, HttpCode, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { ExecutionWatch, type Watching } from '../executions/watch.js';
import { Closing } from '../http/closing.js';
import { Flag, Id, Input, Wait } from '../http/input.js';
import { Workers } from './workers.js';

const Worker = z.strictObject({
  stepExecutionId: Id,
  stepName: Name,
  partitionName: Name,
  args: z.array(Text).optional(),
  env: Properties.optional(),
});
const Launching = z.object({
  id: Id,
  jobExecutionId: Id,
  jobName: Name,
  applicationName: Name.optional(),
  deploymentProperties: Properties.optional(),
  defaultArgsAsEnv: Flag.optional(),
  workers: z.array(Worker).min(1).max(1000),
});
const Awaiting = z.object({ id: Id, workerIds: z.array(Id), wait: Wait });
const Reclaiming = z.object({ id: Id, wait: Wait });

/** The routes of a partition manager, which is the execution `:id`. */
@Controller('tasks/executions/:id')
export class WorkersController {
  constructor(
    private readonly workers: Workers,
    private readonly database: Database,
    private readonly news: ExecutionWatch,
    private readonly closing: Closing,
  ) {}

  @Post('workers')
  @Requires('DEPLOY', { ownTask: true })
  launch(
    @Input(Launching) { id, ...request }: z.output<typeof Launching>,
    @Who() who: Principal,
  ): Promise<number[]> {
    return this.workers.launch(id, request, who);
  }

  @Post('workers/watch')
  @HttpCode(200)
  @Requires('VIEW', { ownTask: true })
  watch(
    @Input(Awaiting) { id, workerIds, wait }: z.output<typeof Awaiting>,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<WorkerState[]> {
    return this.news.until({
      ...this.newsFor(id, wait, reply),
      read: () => findWorkers(this.database.pool, id, workerIds),
      isEnough: (found) => found.filter(({ state }) => !isFinal(state)).length < workerIds.length,
    });
  }

  @Post('slot')
  @HttpCode(200)
  @Requires('DEPLOY', { ownTask: true })
  async reclaimSlot(
    @Input(Reclaiming) { id, wait }: z.output<typeof Reclaiming>,
    @Who() who: Principal,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<{ held: boolean }> {
    await this.workers.askForSlot(id, who);
    return this.news.until({
      ...this.newsFor(id, wait, reply),
      read: async () => ({ held: await holdsSlots(this.database.pool, id) }),
      isEnough: ({ held }) => held,
    });
  }

  private newsFor(
    executionId: number,
    seconds: number,
    reply: FastifyReply,
  ): Omit<Watching<unknown>, 'read' | 'isEnough'> {
    const signal = this.closing.of(reply);
    return { executionId, topics: [ExecutionSignal.graph], seconds, signal };
  }
}
