import {
  cannotListen,
  type ConsumerGroup,
  type DeadLetterGroupResource,
  type DeadLetterResource,
  type MessageResource,
  MillraceError,
  type SubscriptionDefinition,
  type SubscriptionReceipt,
  type SubscriptionResource,
} from '@millrace/contracts';
import { type Connection, path, type WaitOptions } from './connection.js';

export interface TailOptions extends WaitOptions {
  /** Called when the tail has begun, and again after each outage. What came before is not shown. */
  onListening?: () => void;
}

export class SubscriptionsApi {
  constructor(private readonly connection: Connection) {}

  list(): Promise<SubscriptionResource[]> {
    return this.connection.all('/subscriptions');
  }

  async get(name: string): Promise<SubscriptionResource> {
    return this.connection.json('GET', subscriptionPath(name));
  }

  /** Every event published after this resolves reaches the subscription. */
  create(definition: SubscriptionDefinition): Promise<SubscriptionReceipt> {
    return this.connection.json('POST', '/subscriptions', { body: definition });
  }

  /**
   * Creates or replaces. A value that is sent back masked, as `get` showed it, stays as it is.
   * A dry run changes nothing, and does not need the task to be launched to exist yet.
   */
  async put(
    definition: SubscriptionDefinition,
    options: { dryRun?: boolean } = {},
  ): Promise<SubscriptionReceipt> {
    const request = { body: definition, query: options };
    return this.connection.json('PUT', subscriptionPath(definition.name), request);
  }

  /** Its waiting events and its dead letters go with it. */
  async destroy(name: string): Promise<void> {
    return this.connection.json('DELETE', subscriptionPath(name));
  }
}

export class DeadLettersApi {
  constructor(private readonly connection: Connection) {}

  /** Every group that Millrace knows, with the number of its dead letters. */
  groups(): Promise<DeadLetterGroupResource[]> {
    return this.connection.json('GET', '/dead-letters');
  }

  /** The oldest ones, by default 20, and how many there are. */
  list(of: ConsumerGroup, limit?: number): Promise<{ count: number; items: DeadLetterResource[] }> {
    return this.connection.json('GET', groupPath(of), { query: { limit } });
  }

  replay(of: ConsumerGroup): Promise<{ count: number }> {
    return this.connection.json('POST', `${groupPath(of)}/replay`);
  }

  purge(of: ConsumerGroup): Promise<{ count: number }> {
    return this.connection.json('DELETE', groupPath(of));
  }
}

export class EventsApi {
  readonly subscriptions: SubscriptionsApi;
  readonly deadLetters: DeadLettersApi;

  constructor(private readonly connection: Connection) {
    this.subscriptions = new SubscriptionsApi(connection);
    this.deadLetters = new DeadLettersApi(connection);
  }

  /** Resolves once the broker has made the message durable. */
  publish(
    destination: string,
    message: Pick<MessageResource, 'body'> & Partial<MessageResource>,
  ): Promise<void> {
    return this.connection.json('POST', path`/events/${destination}`, { body: message });
  }

  /** Follows a destination until the signal fires, whose reason it then throws. */
  tail(
    destination: string,
    onMessage: (message: MessageResource) => void,
    options: TailOptions = {},
  ): Promise<void> {
    let listening = true;
    const follow = async (): Promise<void> => {
      const stream = this.connection.stream(path`/events/${destination}`, options.signal);
      for await (const line of linesOf(stream)) {
        options.signal?.throwIfAborted();
        if (line.startsWith('data: {')) onMessage(JSON.parse(line.slice(6)) as MessageResource);
        if (line === 'event: interrupted') throw cannotListen(destination);
        if (line !== 'event: listening') continue;
        listening = true;
        options.onListening?.();
      }
    };
    const report = (error: unknown): never => {
      if (listening && error instanceof MillraceError && error.kind === 'unavailable')
        options.onOutage?.(error);
      listening = false;
      throw error;
    };
    return this.connection.throughOutages(() => follow().catch(report), { signal: options.signal });
  }
}

async function* linesOf(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unfinished = '';
  for await (const bytes of stream) {
    const lines = decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines;
  }
}

/** An empty or dotted name would turn the path of one subscription into another path. */
function subscriptionPath(name: string): string {
  if (!/^\.*$/.test(name)) return path`/subscriptions/${name}`;
  throw new MillraceError('INVALID_SUBSCRIPTION', {
    kind: 'invalid',
    message: `"${name}" is not a subscription's name.`,
  });
}

function groupPath({ destination, group }: ConsumerGroup): string {
  return path`/dead-letters/${destination}/${group}`;
}
