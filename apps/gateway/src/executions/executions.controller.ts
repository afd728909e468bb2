import {
  EXECUTION_STATES,
  type ExecutionResource,
  type HalPage,
  isFinal,
  type Page,
  type ThinExecutionResource,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { noSuchDefinition, noSuchExecution, stopExecutions } from '@millrace/launch';
import { batchedLookUp } from '@millrace/service';
import {
  countExecutions,
  Database,
  type ExecutionRecord,
  ExecutionSignal,
  findDefinitions,
  idOfExternalId,
  listExecutions,
  readExecutions,
} from '@millrace/store';
import { Controller, Get, HttpCode, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { checkCovered } from '../access/task-scope.js';
import { Closing } from '../http/closing.js';
import { Id, Input, listOf, paging, Time, Wait } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { linkedExecution, linkedThinExecution } from './resources.js';
import { ExecutionWatch } from './watch.js';

const Listing = z.object({
  ...paging,
  name: Text.optional(),
  state: listOf(z.string().toLowerCase().pipe(z.enum(EXECUTION_STATES))).optional(),
  fromDate: Time.optional(),
  toDate: Time.optional(),
  parentExecutionId: Id.optional(),
  taskId: Text.optional(),
  correlationId: Text.optional(),
});
const Reading = z.object({
  id: Id,
  wait: Wait,
  schemaTarget: z.enum(['boot2', 'boot3']).optional(),
});
const ReadingExternal = z.object({ externalId: Text });
const Stopping = z.object({ ids: listOf(Id) });

@Controller('tasks')
export class ExecutionsController {
  private readonly read = batchedLookUp(
    (ids: number[]) => readExecutions(this.database.pool, ids),
    ({ id }) => id,
  );

  constructor(
    private readonly database: Database,
    private readonly watch: ExecutionWatch,
    private readonly closing: Closing,
  ) {}

  @Get('executions')
  @Requires('VIEW', { tasks: 'filtered' })
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<HalPage<ExecutionResource>> {
    const page = await this.page(input, who);
    if (input.name && page.total === 0) await this.checkKnown(input.name);
    return hal.page('taskExecutionResourceList', page, input, (record) =>
      linkedExecution(record, hal),
    );
  }

  @Get('thinexecutions')
  @Requires('VIEW', { tasks: 'filtered' })
  async listThin(
    @Input(Listing) input: z.output<typeof Listing>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<HalPage<ThinExecutionResource>> {
    return hal.page('taskExecutionThinResourceList', await this.page(input, who), input, (record) =>
      linkedThinExecution(record, hal),
    );
  }

  @Get('executions/:id')
  @Requires('VIEW', { tasks: { execution: 'id' }, ownTask: true })
  async get(
    @Input(Reading) { id, wait, schemaTarget }: z.output<typeof Reading>,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Linker() hal: Hal,
  ): Promise<ExecutionResource> {
    const record = await this.watch.until({
      executionId: id,
      topics: [ExecutionSignal.ended],
      seconds: wait,
      signal: this.closing.of(reply),
      read: () => this.read(id),
      isEnough: (found) => !found || isFinal(found.state),
    });
    if (!record) throw noSuchExecution(id, schemaTarget);
    return linkedExecution(record, hal);
  }

  @Get('executions/external/:externalId')
  @Requires('VIEW', { tasks: { externalId: 'externalId' } })
  async getExternal(
    @Input(ReadingExternal) { externalId }: z.output<typeof ReadingExternal>,
    @Linker() hal: Hal,
  ): Promise<ExecutionResource> {
    const id = await idOfExternalId(this.database.pool, externalId);
    const record = id === undefined ? undefined : await this.read(id);
    if (!record) throw noSuchExecution(externalId);
    return linkedExecution(record, hal);
  }

  @Post('executions/:ids')
  @HttpCode(200)
  @Requires('DEPLOY', { tasks: { execution: 'ids' }, ownTask: true })
  stop(@Input(Stopping) { ids }: z.output<typeof Stopping>, @Who() who: Principal): Promise<void> {
    return stopExecutions(this.database, ids, who.name);
  }

  private page(
    {
      name,
      state,
      fromDate,
      toDate,
      parentExecutionId,
      taskId,
      correlationId,
      ...request
    }: z.output<typeof Listing>,
    who: Principal,
  ): Promise<Page<ExecutionRecord>> {
    if (name) checkCovered(who, name);
    const filter = {
      tasks: who.tasks,
      name,
      states: state,
      from: fromDate,
      to: toDate,
      parentId: parentExecutionId,
      taskId,
      correlationId,
    };
    return listExecutions(this.database, filter, request);
  }

  /** A destroyed task's history can still be listed, but a misspelt name is not an empty list. */
  private async checkKnown(name: string): Promise<void> {
    const { pool } = this.database;
    if (
      (await findDefinitions(pool, [name])).length === 0 &&
      (await countExecutions(pool, { name })) === 0
    )
      throw noSuchDefinition(name);
  }
}
