import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { isFinal } from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { noSuchExecution } from '@millrace/launch';
import {
  Database,
  ExecutionSignal,
  idOfExternalId,
  type OutputPosition,
  readOutput,
} from '@millrace/store';
import { Controller, Get, Headers, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { Requires } from '../access/rules.js';
import { Closing } from '../http/closing.js';
import { Flag, Id, Input, Wait } from '../http/input.js';
import { ExecutionWatch } from './watch.js';

const TEXT = 'text/plain; charset=utf-8';

const attempt = Id.min(1)
  .max(2 ** 31 - 1)
  .optional();
const ReadingLog = z.object({ externalId: Text, follow: Flag.default(false), attempt });
const ReadingPart = z.object({
  id: Id,
  wait: Wait,
  attempt,
  cursor: z
    .string()
    .regex(/^\d{1,9}-\d{1,15}$/, "expected an earlier reply's cursor")
    .optional(),
});

interface Part {
  bytes: Buffer;
  next: OutputPosition;
  /** Nothing more will come. */
  done: boolean;
}

@Controller('tasks')
export class LogsController {
  constructor(
    private readonly database: Database,
    private readonly watch: ExecutionWatch,
    private readonly closing: Closing,
  ) {}

  /** The whole log so far or, with `follow`, until the execution ends. */
  @Get('logs/:externalId')
  @Requires('VIEW', { tasks: { externalId: 'externalId' } })
  async log(
    @Input(ReadingLog) { externalId, follow, attempt }: z.output<typeof ReadingLog>,
    @Headers('accept') accept: string | undefined,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const id = await idOfExternalId(this.database.pool, externalId);
    if (id === undefined) throw noSuchExecution(externalId);
    const log = Readable.from(this.parts(id, attempt, follow, this.closing.of(reply)), {
      objectMode: false,
    });
    const wantsJson = !follow && /^application\/(hal\+)?json/.test(accept ?? '');
    await (wantsJson
      ? reply.type('application/json').send(JSON.stringify((await buffer(log)).toString()))
      : reply.type(TEXT).send(log));
  }

  /** The next part of the log. Its cursor lets a reader carry on after any interruption. */
  @Get('executions/:id/log')
  @Requires('VIEW', { tasks: { execution: 'id' }, ownTask: true })
  async part(
    @Input(ReadingPart) { id, wait, attempt, cursor }: z.output<typeof ReadingPart>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const [from = attempt ?? 1, offset = 0] = cursor?.split('-').map(Number) ?? [];
    const { bytes, next, done } = await this.next(
      id,
      { attempt: from, offset },
      attempt,
      wait,
      this.closing.of(reply),
    );
    await reply
      .type(TEXT)
      .headers({
        'Millrace-Cursor': `${next.attempt}-${next.offset}`,
        'Millrace-Done': String(done),
      })
      .send(bytes);
  }

  private async *parts(
    id: number,
    attempt: number | undefined,
    follow: boolean,
    signal: AbortSignal,
  ): AsyncGenerator<Buffer> {
    for (let position = { attempt: attempt ?? 1, offset: 0 }; ;) {
      const { bytes, next, done } = await this.next(
        id,
        position,
        attempt,
        follow ? Infinity : 0,
        signal,
      );
      if (done || (bytes.length === 0 && !follow)) return;
      // Breaking the connection tells the reader that this is not the end of the log.
      if (follow && signal.aborted) throw new Error('The log was not followed to its end.');
      yield bytes;
      position = next;
    }
  }

  private async next(
    id: number,
    from: OutputPosition,
    lastAttempt: number | undefined,
    seconds: number,
    signal: AbortSignal,
  ): Promise<Part> {
    const found = await this.watch.until({
      executionId: id,
      topics: [ExecutionSignal.output, ExecutionSignal.ended],
      seconds,
      signal,
      read: () => readOutput(this.database.pool, id, from, lastAttempt),
      isEnough: (read) => !read || read.chunks.length > 0 || isFinal(read.state),
    });
    if (!found) throw noSuchExecution(id);
    let next = from;
    const pieces = found.chunks.flatMap((chunk) => {
      const notes = notesBetween(next, chunk);
      next = { attempt: chunk.attempt, offset: chunk.offset + chunk.bytes.length };
      return [Buffer.from(notes), chunk.bytes];
    });
    return {
      bytes: Buffer.concat(pieces),
      next,
      done: pieces.length === 0 && isFinal(found.state),
    };
  }
}

function notesBetween(reached: OutputPosition, chunk: OutputPosition): string {
  const isNewAttempt = chunk.attempt !== reached.attempt;
  const dropped = chunk.offset - (isNewAttempt ? 0 : reached.offset);
  return (
    (isNewAttempt ? `\n[millrace: attempt ${chunk.attempt}]\n` : '') +
    (dropped > 0 ? `\n[millrace: ${dropped} bytes omitted, as the output is over its limit]\n` : '')
  );
}
