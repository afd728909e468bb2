import type { ReceivedMessage } from '@millrace/broker';
import { describeError, MillraceError, TASK_LAUNCH_REQUESTS } from '@millrace/contracts';
import { parseLaunchRequest } from '@millrace/contracts/schemas';
import { Launches } from '@millrace/launch';
import { Resources } from '@millrace/service';
import { Controller } from '@nestjs/common';
import { EventPattern, Payload } from '@nestjs/microservices';

@Controller()
export class LaunchRequestsController {
  constructor(
    private readonly launches: Launches,
    private readonly resources: Resources,
  ) {}

  @EventPattern(TASK_LAUNCH_REQUESTS, { prefetch: 500 })
  async launch(@Payload() message: ReceivedMessage): Promise<void> {
    const request = parseLaunchRequest(jsonOf(message));
    await this.launches.launch({
      request: {
        ...request,
        whenFull: 'queue',
        // The message's own identity makes a redelivery harmless when the sender gave no key.
        idempotencyKey:
          request.idempotencyKey ?? (message.identity && `message:${message.identity}`),
      },
      caller: { name: 'broker', mayDefine: false },
    });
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
