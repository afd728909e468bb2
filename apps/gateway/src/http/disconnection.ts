import type { FastifyReply } from 'fastify';

/** Fires when the reply is over, or its client has gone. */
export function whenClosed(reply: FastifyReply): AbortSignal {
  const closed = new AbortController();
  reply.raw.once('close', () => closed.abort(null));
  return closed.signal;
}
