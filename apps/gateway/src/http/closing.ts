import { setMaxListeners } from 'node:events';
import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';

/** Tells requests that stay open when to end, so that the gateway can drain. */
@Injectable()
export class Closing {
  private readonly controller = new AbortController();
  readonly signal = this.controller.signal;

  constructor() {
    setMaxListeners(0, this.signal);
  }

  begin(): void {
    this.controller.abort(null);
  }

  /** Fires when the reply is over, its client has gone, or the gateway begins to close. */
  of(reply: FastifyReply): AbortSignal {
    if (this.signal.aborted) return this.signal;
    const ended = new AbortController();
    const end = (): void => {
      this.signal.removeEventListener('abort', end);
      ended.abort(null);
    };
    this.signal.addEventListener('abort', end);
    reply.raw.once('close', end);
    return ended.signal;
  }
}
