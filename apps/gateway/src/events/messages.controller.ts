import { PassThrough } from 'node:stream';
import { Broker } from '@millrace/broker';
import { coversTask, cannotListen, checkUserDestination } from '@millrace/contracts';
import { parseWith, Properties, Text } from '@millrace/contracts/schemas';
import { Database, recordAudit } from '@millrace/store';
import { Body, Controller, Get, HttpCode, Param, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { Accepts } from '../http/input.js';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Closing } from '../http/closing.js';
import { shownMessage } from './shown-message.js';

const HEARTBEAT_MS = 1000;
/** A reader that falls this far behind is cut off, so that it costs the gateway no more. */
const LARGEST_BACKLOG = 32 * 2 ** 20;

const Message = z.strictObject({
  body: z.string(),
  key: Text.nullish(),
  headers: Properties.nullish(),
});

@Controller('events/:destination')
export class MessagesController {
  constructor(
    private readonly broker: Broker,
    private readonly database: Database,
    private readonly closing: Closing,
  ) {}

  @Post()
  @Accepts({ json: Message })
  @HttpCode(202)
  @Requires('DEPLOY')
  async publish(
    @Param('destination') destination: string,
    @Body() body: unknown,
    @Who() who: Principal,
  ): Promise<void> {
    checkUserDestination(destination);
    const message = parseWith(Message, body, {
      subject: 'The message',
      remedy: 'Send an object whose "body" is text, with "key" and "headers" if you need them.',
    });
    // Before publishing: a failure afterwards would have the caller send the message twice.
    await recordAudit(this.database.pool, [
      {
        operation: 'DESTINATION',
        action: 'CREATE',
        subject: destination,
        data: JSON.stringify({ publishedBytes: Buffer.byteLength(message.body) }),
        createdBy: who.name,
      },
    ]);
    await this.broker.publish([{ destination, ...message }]);
  }

  /** Server-sent events: `listening`, and then each message. `interrupted` ends it when the broker is lost. */
  @Get()
  @Requires('VIEW', { tasks: 'filtered' })
  async tail(
    @Param('destination') destination: string,
    @Who() who: Principal,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    checkUserDestination(destination);
    const ended = this.closing.of(reply);
    const events = new PassThrough();
    const send = (text: string): void => {
      if (events.writableLength > LARGEST_BACKLOG) events.destroy();
      if (events.writable) events.write(`${text}\n\n`);
    };
    // Nothing is sent until the subscription stands, and this must come before its first message.
    send('event: listening\ndata: true');
    const subscription = await this.broker.subscribe({ destination }, async (message) => {
      if (mayRead(who, message.body)) send(`data: ${JSON.stringify(shownMessage(message))}`);
    });
    const heartbeat = setInterval(() => {
      if (subscription.listening) return send(':');
      send('event: interrupted\ndata: true');
      events.end();
    }, HEARTBEAT_MS);
    ended.addEventListener('abort', () => events.end());
    try {
      if (ended.aborted || !subscription.listening) throw cannotListen(destination);
      await reply
        .type('text/event-stream')
        .headers({ 'Cache-Control': 'no-store', 'X-Accel-Buffering': 'no' })
        .send(events);
    } finally {
      clearInterval(heartbeat);
      await subscription.close();
    }
  }
}

/** A grant that covers only some tasks sees only the events that name one of them. */
function mayRead(who: Principal, body: Buffer): boolean {
  if (who.tasks === null) return true;
  try {
    const { taskName } = JSON.parse(body.toString()) as { taskName?: unknown };
    return typeof taskName === 'string' && coversTask(who, taskName);
  } catch {
    return false;
  }
}
