import { type LaunchReceipt, type LaunchRequest, MillraceError } from '@millrace/contracts';
import type { StreamMemory } from '@millrace/store';
import type { Message } from './message.js';
import type { Options } from './options.js';

/** What the runner gives one instance of an app. */
export interface AppContext {
  /** `<stream>.<label>`, which is the same in every deployment. */
  name: string;
  /** How many messages may be worked on at once. With 1 they keep their order. */
  concurrency: number;
  /** Fires when the instance should stop. */
  stopping: AbortSignal;
  memory: StreamMemory;
  log(line: string): void;
  /** Resolves once the broker has made the messages durable. */
  emit(messages: Message[]): Promise<void>;
  /** Launches as a caller who may do nothing else. */
  launch(request: LaunchRequest): Promise<LaunchReceipt>;
}

export interface RunningApp {
  /** Of a processor or sink. The message is acknowledged once what this returns is durable. */
  handle?(message: Message): Message[] | Promise<Message[]>;
  /** Of a source. It ends when the instance is stopping; if it fails, the instance is restarted. */
  work?: Promise<void>;
  attributes?: Record<string, string>;
  close?(): Promise<unknown>;
}

export type Start = (context: AppContext) => RunningApp | Promise<RunningApp>;

/** Checks the options and touches nothing, so that a deployment can be refused before it begins. */
export type BuiltInApp = (options: Options) => Start;

/** Runs at most `width` pieces of work at once, starting them in the order asked. */
function limiter(width: number): <T>(work: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let free = width;
  return async (work) => {
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      free++;
      waiting.shift()?.();
    }
  };
}

/** Handles messages in their turn. Those that still wait when the instance stops go back to the broker. */
export function inTurn(
  { concurrency, stopping }: Pick<AppContext, 'concurrency' | 'stopping'>,
  handle: (message: Message) => Promise<Message[]>,
): (message: Message) => Promise<Message[]> {
  const limited = limiter(concurrency);
  return (message) =>
    limited(() =>
      stopping.aborted ? Promise.reject(outage('The app is stopping.')) : handle(message),
    );
}

/** A failure that is no fault of the message, and so uses up none of its attempts. */
export function outage(message: string): MillraceError {
  return new MillraceError('STREAM_APP_UNAVAILABLE', { kind: 'unavailable', message });
}
