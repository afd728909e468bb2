import { randomUUID } from 'node:crypto';
import type { ReceivedMessage } from '@millrace/broker';
import {
  describeError,
  LAUNCHER_GROUP,
  MillraceError,
  type RefusalEvent,
  TASK_EVENTS,
  TASK_LAUNCH_REQUESTS,
} from '@millrace/contracts';
import { Name, parseLaunchRequest } from '@millrace/contracts/schemas';
import { Launches } from '@millrace/launch';
import { callerTrace } from '@millrace/observability';
import { Resources } from '@millrace/service';
import { addToOutbox } from '@millrace/store';
import { Controller } from '@nestjs/common';
import { EventPattern, Payload } from '@nestjs/microservices';

const LONGEST_REASON = 4000;

@Controller()
export class LaunchRequestsController {
  constructor(
    private readonly launches: Launches,
    private readonly resources: Resources,
  ) {}

  @EventPattern(TASK_LAUNCH_REQUESTS, { group: LAUNCHER_GROUP, prefetch: 500 })
  async launch(@Payload() message: ReceivedMessage): Promise<void> {
    const sent = jsonOf(message);
    try {
      const request = parseLaunchRequest(sent);
      await this.launches.launch({
        request: {
          ...request,
          whenFull: 'queue',
          // The message's own identity makes a redelivery harmless when the sender gave no key.
          idempotencyKey:
            request.idempotencyKey ?? (message.identity && `message:${message.identity}`),
        },
        caller: { name: this.resources.settings.messagePrincipal, mayDefine: false },
        env: callerTrace(this.resources.settings, message.headers.traceparent),
      });
    } catch (error) {
      if (error instanceof MillraceError && !['unavailable', 'internal'].includes(error.kind))
        await this.announceRefusal(sent, error);
      throw error;
    }
  }

  /** A sender that waits for the events of its correlation id would otherwise wait for ever. */
  private async announceRefusal(sent: unknown, error: MillraceError): Promise<void> {
    const fields = Object(sent) as Record<string, unknown>;
    const correlationId = Name.safeParse(fields.correlationId).data;
    if (correlationId === undefined) return;
    const reason = describeError(error).slice(0, LONGEST_REASON);
    const event: RefusalEvent = {
      eventId: randomUUID(),
      state: 'refused',
      executionId: null,
      taskName: Name.safeParse(fields.name).data ?? null,
      correlationId,
      errorCode: error.code,
      errorMessage: reason,
      reason,
    };
    await addToOutbox(this.resources.database.pool, [
      { destination: TASK_EVENTS, key: null, body: JSON.stringify(event) },
    ]);
  }
}

function jsonOf({ body }: ReceivedMessage): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(body));
  } catch (cause) {
    throw new MillraceError('HTTP_MESSAGE_NOT_READABLE', {
      kind: 'invalid',
      message: `The launch request is not JSON in UTF-8: ${describeError(cause)}`,
      remedy: 'Send an object such as {"name":"my-task"}.',
    });
  }
}
