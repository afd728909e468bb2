import { randomUUID } from 'node:crypto';
import { type ErrorDetails, MillraceError } from '@millrace/contracts';
import type { Broker, ReceivedMessage, Subscription } from '../broker.js';
import { pause } from '../pause.js';
import {
  decode,
  encode,
  REPLIES,
  type ReplyHeaders,
  type RequestHeaders,
  routeOf,
} from './requests.js';

const DEFAULT_TIMEOUT_MS = 30_000;
const RECHECK_MS = 100;

export interface RequestOptions {
  timeoutMs?: number;
}

/** Calls the `@MessagePattern` handlers of other services. It ends when its broker is closed. */
export class BrokerClient {
  private readonly waiting = new Map<string, (reply: ReceivedMessage) => void>();
  private readonly declared = new Set<string>();
  private replies: Promise<Subscription> | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly defaults: RequestOptions = {},
  ) {}

  /** Resolves to what the handler returned, or throws the MillraceError that it threw. */
  async request<Reply>(
    pattern: string,
    payload: unknown,
    { timeoutMs = this.defaults.timeoutMs ?? DEFAULT_TIMEOUT_MS }: RequestOptions = {},
  ): Promise<Reply> {
    const correlationId = randomUUID();
    const deadline = Date.now() + timeoutMs;
    let timer: NodeJS.Timeout | undefined;
    try {
      const reply = await new Promise<ReceivedMessage>((resolve, reject) => {
        timer = setTimeout(() => reject(noAnswer(pattern, timeoutMs)), timeoutMs);
        this.waiting.set(correlationId, resolve);
        const headers = { pattern, correlationId, replyTo: REPLIES, deadline: String(deadline) };
        this.send(headers, encode(payload)).catch(reject);
      });
      return resultOf(reply) as Reply;
    } finally {
      clearTimeout(timer);
      this.waiting.delete(correlationId);
    }
  }

  private async send(headers: RequestHeaders, body: string): Promise<void> {
    const { destination, service } = routeOf(headers.pattern);
    const [replies] = await Promise.all([this.listen(), this.declare(destination, service)]);
    // A reply that came before the listener is back would be missed.
    while (!replies.listening && this.waiting.has(headers.correlationId)) await pause(RECHECK_MS);
    const ttlMs = Number(headers.deadline) - Date.now();
    if (ttlMs <= 0) return;
    await this.broker.publish([{ destination, body, headers: { ...headers }, ttlMs }]);
  }

  private listen(): Promise<Subscription> {
    return (this.replies ??= this.broker
      .subscribe({ destination: REPLIES }, async (reply) => {
        this.waiting.get(reply.headers.correlationId ?? '')?.(reply);
      })
      .catch((error: unknown) => {
        this.replies = undefined;
        throw error;
      }));
  }

  /** Makes requests wait for a service that has never run. */
  private async declare(destination: string, service: string): Promise<void> {
    if (this.declared.has(service)) return;
    await this.broker.declareGroup(destination, service);
    this.declared.add(service);
  }
}

function resultOf({ headers, body }: ReceivedMessage): unknown {
  if ((headers as Partial<ReplyHeaders>).outcome === 'success') return decode(body);
  const { code, ...details } = decode(body) as ErrorDetails & { code: string };
  throw new MillraceError(code, details);
}

function noAnswer(pattern: string, timeoutMs: number): MillraceError {
  const { service } = routeOf(pattern);
  return new MillraceError('SERVICE_UNAVAILABLE', {
    kind: 'unavailable',
    message: `The ${service} service did not answer within ${timeoutMs / 1000} s.`,
    remedy: `Check that "millrace serve ${service}" is running, and that it reaches the same broker.`,
  });
}
