import { describeError, MillraceError } from '@millrace/contracts';
import type { Broker, ReceivedMessage } from '../broker.js';
import { blamesMessage, isOutage } from '../failures.js';
import { decode, encode, type ReplyHeaders, type RequestHeaders } from './requests.js';

export type RequestHandler = (payload: unknown) => Promise<unknown>;

/** Answers requests. A failure is an answer too, so no handler runs again because of one. */
export class Responder {
  readonly handlers = new Map<string, RequestHandler>();

  constructor(
    private readonly broker: Broker,
    private readonly report: (error: unknown) => void,
  ) {}

  async answer({ headers, body }: ReceivedMessage): Promise<void> {
    const { pattern, correlationId, replyTo, deadline } = headers as Partial<RequestHeaders>;
    if (!pattern || !correlationId || !replyTo) throw notARequest();
    if (Date.now() >= Number(deadline)) return;
    const reply = (outcome: ReplyHeaders['outcome'], json: string): Promise<void> =>
      this.broker.publish([
        { destination: replyTo, body: json, headers: { correlationId, outcome } },
      ]);
    const fail = (error: unknown): Promise<void> => reply('failure', encode(this.explain(error)));

    await this.run(pattern, body)
      .then(
        (json) =>
          reply('success', json).catch((error: unknown) =>
            blamesMessage(error) ? fail(error) : Promise.reject(error),
          ),
        fail,
      )
      .catch(this.report);
  }

  private async run(pattern: string, body: Buffer): Promise<string> {
    const handler = this.handlers.get(pattern);
    if (!handler) throw unknownPattern(pattern);
    return encode(await handler(decode(body)));
  }

  private explain(error: unknown): MillraceError {
    if (error instanceof MillraceError) return error;
    const message = describeError(error);
    if (isOutage(error))
      return new MillraceError('SERVICE_UNAVAILABLE', { kind: 'unavailable', message });
    this.report(error);
    return new MillraceError('INTERNAL', { kind: 'internal', message });
  }
}

function notARequest(): MillraceError {
  return new MillraceError('INVALID_REQUEST', {
    kind: 'invalid',
    message: 'A request needs the headers pattern, correlationId and replyTo.',
  });
}

function unknownPattern(pattern: string): MillraceError {
  return new MillraceError('UNKNOWN_REQUEST', {
    kind: 'internal',
    message: `No handler answers "${pattern}".`,
    remedy: 'Run the same version of Millrace in every service.',
  });
}
