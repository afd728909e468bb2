import type { Broker, OutgoingMessage, ReceivedMessage } from '@millrace/broker';
import { describeError, MESSAGE_ID, MillraceError, type StreamInput } from '@millrace/contracts';
import { batched } from '@millrace/service';
import { isConnectionError, type StreamInstance } from '@millrace/store';
import {
  addressing,
  type Message,
  outage,
  type RunningApp,
  toMessage,
} from '@millrace/stream-apps';
import type { Run } from './instance.js';

const CHECK_MS = 2_000;

/** Makes messages wait for this app and the next, whichever of them starts first. */
export async function declareGroups(
  broker: Broker,
  { plan: { input, output } }: StreamInstance,
): Promise<void> {
  const next = output?.reader && { destination: output.destination, ...output.reader };
  for (const reader of [input, next]) {
    if (!reader) continue;
    const { destination, group, partitions, deadLetterName } = reader;
    await broker.declareGroup(destination, group, {
      partitions: partitions ?? undefined,
      deadLetterName,
    });
  }
}

/** An instance takes every `count`th partition, from its own index. */
export function ownPartitions({ index, plan }: StreamInstance): number[] {
  const all = Array.from({ length: plan.input?.partitions ?? 0 }, (_, partition) => partition);
  return all.filter((partition) => partition % plan.count === index);
}

/** Carries one instance's messages from and to the broker. */
export class Carrier {
  private readonly address: ((message: Message) => OutgoingMessage) | null;

  /** One publication at a time keeps the order, and those that wait for it share the next. */
  private readonly publish = batched(async (sets: OutgoingMessage[][]) => {
    const error = await this.tryPublishing(sets.flat());
    if (!error || error.kind === 'unavailable' || sets.length === 1) return sets.map(() => error);
    // The broker refused some message, which must not take the others with it.
    const errors = [];
    for (const set of sets) errors.push(await this.tryPublishing(set));
    return errors;
  });

  constructor(
    private readonly broker: Broker,
    private readonly run: Run,
  ) {
    const { output } = run.instance.plan;
    this.address = output && addressing(output);
  }

  readonly emit = async (messages: Message[]): Promise<void> => {
    if (messages.length === 0 || !this.address) return;
    const error = await this.publish(messages.map(this.address));
    if (error) throw error;
  };

  /** Feeds the app and reports it as up. The result stops that, and waits for what is being handled. */
  async feed({ handle, attributes }: RunningApp): Promise<() => Promise<void>> {
    const { input } = this.run.instance.plan;
    const subscription =
      input && handle
        ? await this.broker.subscribe(this.optionsFor(input), (message) =>
            this.deliver(message, handle),
          )
        : undefined;
    let wasConnected: boolean | undefined;
    const check = (): void => {
      const connected = this.broker.connected && subscription?.listening !== false;
      if (connected === wasConnected) return;
      wasConnected = connected;
      if (connected) this.run.up(attributes);
      else this.run.impaired('The broker is out of reach.');
    };
    const timer = setInterval(check, CHECK_MS);
    check();
    return async () => {
      clearInterval(timer);
      await subscription?.close();
    };
  }

  private optionsFor({
    partitions: count,
    retry,
    concurrency,
    ...input
  }: StreamInput): Parameters<Broker['subscribe']>[0] {
    const partitions = count ? { count, own: ownPartitions(this.run.instance) } : undefined;
    return { ...input, ...retry, prefetch: Math.max(input.prefetch, concurrency), partitions };
  }

  private async deliver(
    { body, headers, identity }: ReceivedMessage,
    handle: NonNullable<RunningApp['handle']>,
  ): Promise<void> {
    const known =
      identity === null || MESSAGE_ID in headers ? headers : { ...headers, [MESSAGE_ID]: identity };
    try {
      await this.emit(await handle(toMessage(body, known)));
    } catch (error) {
      const reason = this.run.log.masked(describeError(error));
      if (!this.run.ending.aborted) this.run.log.line(`ERROR A message failed: ${reason}`);
      // The broker takes any system error's code for an outage, and would try again without end.
      const { code, kind } =
        error instanceof MillraceError
          ? error
          : ({ code: 'STREAM_APP_FAILED', kind: 'internal' } as const);
      throw new MillraceError(code, { kind, message: reason });
    }
  }

  private tryPublishing(messages: OutgoingMessage[]): Promise<MillraceError | undefined> {
    return this.broker.publish(messages).then(
      () => undefined,
      (error: unknown) => (error instanceof MillraceError ? error : outage(describeError(error))),
    );
  }
}

/** For work on Millrace's own database, whose outage is no fault of a message. */
export function asOutage(error: unknown): never {
  throw isConnectionError(error) && !(error instanceof MillraceError)
    ? outage(describeError(error))
    : error;
}
