import { MillraceError, type TaskQuery } from '@millrace/contracts';
import { noSuchExecution } from '@millrace/launch';
import {
  addQuery,
  Database,
  type Execution,
  ExecutionSignal,
  findAnswer,
  findExecutions,
  registerQueryHandler,
  removeQuery,
  saveAnswer,
  takeQueries,
} from '@millrace/store';
import { Body, Controller, HttpCode, Post, Put, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { Requires } from '../access/rules.js';
import { ExecutionWatch } from '../executions/watch.js';
import { Closing } from '../http/closing.js';
import { Id, Input, Seconds, Wait } from '../http/input.js';
import { checkRunning } from './running-locks.js';

const Asking = z.object({
  id: Id,
  query: z.unknown().default({}),
  timeout: Seconds.positive().max(3600).default(30),
});
const Fetching = z.object({ id: Id, wait: Wait });
const Answering = z.object({ id: Id, queryId: Id, error: z.string().optional() });

/** A task listens on no port. It fetches its queries from here, so it can run anywhere. */
@Controller('tasks/executions/:id/query')
export class QueriesController {
  constructor(
    private readonly database: Database,
    private readonly watch: ExecutionWatch,
    private readonly closing: Closing,
  ) {}

  @Post()
  @HttpCode(200)
  @Requires('DEPLOY', { ownTask: true })
  async ask(
    @Input(Asking) { id, query, timeout }: z.output<typeof Asking>,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<{ answer: unknown }> {
    const { pool } = this.database;
    const queryId = await addQuery(pool, await this.running(id), query);
    if (queryId === undefined) throw noHandler(id);
    try {
      const given = await this.watch.until({
        executionId: id,
        topics: [ExecutionSignal.answer, ExecutionSignal.ended],
        seconds: timeout,
        signal: this.closing.of(reply),
        read: async () => (await findAnswer(pool, queryId)) ?? void (await this.running(id)),
        isEnough: (found) => found !== undefined,
      });
      if (given && 'answer' in given) return given;
      throw new MillraceError(given ? 'QUERY_FAILED' : 'QUERY_TIMEOUT', {
        kind: given ? 'unprocessable' : 'unavailable',
        message: given
          ? `The task could not answer: ${given.error}`
          : `Execution ${id} did not answer within ${timeout} s.`,
      });
    } finally {
      await removeQuery(pool, queryId);
    }
  }

  @Post('next')
  @HttpCode(200)
  @Requires('MANAGE', { ownTask: true })
  async next(
    @Input(Fetching) { id, wait }: z.output<typeof Fetching>,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<TaskQuery[]> {
    const { pool } = this.database;
    const signal = this.closing.of(reply);
    await registerQueryHandler(pool, id);
    return this.watch.until({
      executionId: id,
      topics: [ExecutionSignal.query],
      seconds: wait,
      signal,
      read: async () => (signal.aborted ? [] : takeQueries(pool, id)),
      isEnough: (queries) => queries.length > 0,
    });
  }

  @Put(':queryId')
  @Requires('MANAGE', { ownTask: true })
  answer(
    @Input(Answering) { id, queryId, error }: z.output<typeof Answering>,
    @Body('answer') answer: unknown = null,
  ): Promise<void> {
    return saveAnswer(this.database.pool, id, queryId, error ? { error } : { answer });
  }

  private async running(id: number): Promise<Execution> {
    const [execution] = await findExecutions(this.database.pool, [id]);
    if (!execution) throw noSuchExecution(id);
    checkRunning(execution);
    return execution;
  }
}

function noHandler(id: number): MillraceError {
  return new MillraceError('NO_QUERY_HANDLER', {
    kind: 'conflict',
    message: `Execution ${id} does not answer queries: it has registered no handler.`,
    remedy: 'A task registers one with onQuery from millrace/task.',
  });
}
