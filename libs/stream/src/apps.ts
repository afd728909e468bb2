import { randomUUID } from 'node:crypto';
import { isGeneratorObject } from 'node:util/types';
import { MESSAGE_ID } from '@millrace/contracts';
import type { LinkMessage } from './link.js';
import { decode, encode, type Headers, type PayloadForm, type WithHeaders } from './messages.js';
import { RunnerConnection } from './runner-connection.js';

export interface AppContext {
  /** The app's options and deployment properties, with secrets resolved. */
  properties: Readonly<Record<string, string | undefined>>;
  /** From 0. */
  instanceIndex: number;
}

export interface MessageContext extends AppContext {
  headers: Readonly<Headers>;
}

export interface ReceiveOptions {
  as?: PayloadForm;
}

/** Text and bytes are sent as they are, and anything else as JSON. */
export type Output<Out> = Out | WithHeaders<Out>;

/** One message, none, or as many as a generator yields. */
export type Result<Out> =
  Output<Out> | null | undefined | Generator<Output<Out>> | AsyncGenerator<Output<Out>>;

/**
 * Makes this program a source. A `yield` returns once its message is durable, so that is the
 * place to mark an item as sent. If the function throws, the program ends and is restarted.
 */
export function source<Out>(
  produce: (context: AppContext) => AsyncIterable<Output<Out>> | Iterable<Output<Out>>,
): void {
  const runner = new RunnerConnection(() =>
    Promise.reject(new Error('A source takes no messages.')),
  );
  const run = async (): Promise<void> => {
    for await (const output of produce(appContext()))
      await runner.send(encode(output, { [MESSAGE_ID]: randomUUID() }));
  };
  run().catch((error: unknown) => {
    console.error(error);
    process.exit(1);
  });
}

/** Makes this program a processor. A message whose function throws is tried again, then dead-lettered. */
export function processor<In, Out>(
  handle: (payload: In, context: MessageContext) => Result<Out> | Promise<Result<Out>>,
  options: ReceiveOptions = {},
): void {
  const context = appContext();
  const answer = async (message: LinkMessage): Promise<LinkMessage[]> => {
    const { headers } = message;
    const result = await handle(decode(message, options.as) as In, { ...context, headers });
    if (result === null || result === undefined) return [];
    if (!isGeneratorObject(result)) return [encode(result, headers)];
    const results = [];
    for await (const output of result as Iterable<Output<Out>> | AsyncIterable<Output<Out>>)
      results.push(encode(output, headers));
    return results;
  };
  new RunnerConnection((message) =>
    answer(message).catch((error: unknown) => {
      console.error(error);
      throw error;
    }),
  );
}

/** Makes this program a sink. A message is acknowledged when its function has resolved. */
export function sink<In>(
  handle: (payload: In, context: MessageContext) => unknown,
  options?: ReceiveOptions,
): void {
  processor<In, never>(async (payload, context) => void (await handle(payload, context)), options);
}

function appContext(): AppContext {
  const { MILLRACE_PROPERTIES = '{}', MILLRACE_INSTANCE_INDEX = '0' } = process.env;
  return {
    properties: JSON.parse(MILLRACE_PROPERTIES) as Record<string, string>,
    instanceIndex: Number(MILLRACE_INSTANCE_INDEX),
  };
}
