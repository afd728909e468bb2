import { describeError, MillraceError } from '@millrace/contracts';
import { Agent, type Dispatcher, request } from 'undici';

export interface Reply {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  text: string;
}

export type Sending = Pick<Dispatcher.RequestOptions, 'method' | 'body'> & {
  headers?: Record<string, string>;
};

/** An answer that asking again would not change. */
export class Refusal extends MillraceError {
  constructor(
    message: string,
    remedy?: string,
    readonly status?: number,
  ) {
    super('CLOUD_FOUNDRY_REFUSED', { kind: 'unprocessable', message, remedy });
  }
}

/** For `catch`: turns a refusal with this status into undefined. */
export function unless(status: number): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof Refusal && error.status === status) return undefined;
    throw error;
  };
}

/** Connections to the hosts of one foundation. */
export class Http {
  private readonly dispatcher: Agent;

  constructor(skipSslValidation: boolean, timeoutMs: number) {
    this.dispatcher = new Agent({
      connect: { rejectUnauthorized: !skipSslValidation },
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    });
  }

  async send(url: string, sending: Sending): Promise<Reply> {
    try {
      const { statusCode, headers, body } = await request(url, {
        ...sending,
        headers: { accept: 'application/json', 'user-agent': 'Millrace', ...sending.headers },
        dispatcher: this.dispatcher,
      });
      return { status: statusCode, headers, text: await body.text() };
    } catch (cause) {
      throw new Error(`${new URL(url).host} did not answer: ${describeError(cause)}`, { cause });
    }
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}
