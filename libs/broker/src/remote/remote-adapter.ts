import { randomUUID } from 'node:crypto';
import { describeError } from '@millrace/contracts';
import type { Adapter, ConsumeOptions, Consumer, Envelope, Log } from '../adapter.js';
import type { DeadLetters, GroupName, GroupOptions } from '../broker.js';
import { blamesMessage } from '../failures.js';
import { pause } from '../pause.js';
import type { BrokerAddress } from './broker-url.js';
import { explained } from './errors.js';
import { type Closable, Keeper } from './keeper.js';

const CONNECT_PATIENCE_MS = 5_000;
const SUBSCRIBE_PATIENCE_MS = 15_000;
const RECHECK_MS = 50;

export interface RemoteConsumeOptions extends ConsumeOptions {
  /** Stands in for the group of a listener, and stays the same when that reconnects. */
  anonymousGroup: string;
}

/** One connection to a broker, good until it breaks. */
export interface Connection extends Omit<Adapter, 'connected' | 'consume' | 'dealsPartitions'> {
  /** Resolves to undefined while another member has the group to itself. */
  consume(options: RemoteConsumeOptions, lifetime: AbortController): Promise<Closable | undefined>;
}

type Dial = (lifetime: AbortController) => Promise<Connection>;

/** Outages of a broker that is a server of its own, handled once for RabbitMQ and Kafka. */
export class RemoteAdapter implements Adapter {
  readonly deadLetters: DeadLetters = {
    list: (of, limit) => this.use(({ deadLetters }) => deadLetters.list(of, limit)),
    count: (of) => this.use(({ deadLetters }) => deadLetters.count(of)),
    replay: (of) => this.use(({ deadLetters }) => deadLetters.replay(of)),
    purge: (of) => this.use(({ deadLetters }) => deadLetters.purge(of)),
  };
  private readonly connection: Keeper<Connection>;
  private readonly groups = new Map<string, GroupName & GroupOptions>();
  private readonly undeclared = new Set<GroupName & GroupOptions>();
  private lastFailure: unknown;
  private closed = false;

  private constructor(
    private readonly address: BrokerAddress,
    dial: Dial,
    private readonly log: Log,
  ) {
    this.connection = new Keeper(dial, {
      opened: () => {
        if (this.lastFailure) log(`${address.label} is connected again.`);
        this.lastFailure = undefined;
        // The broker may have returned empty.
        for (const group of this.groups.values()) this.undeclared.add(group);
        this.use(async () => {}).catch((error: unknown) => log(describeError(error)));
      },
      failed: (error) => {
        const isNews =
          !this.lastFailure || blamesMessage(error) !== blamesMessage(this.lastFailure);
        if (isNews) log(describeError(explained(address, error)));
        this.lastFailure = error;
      },
    });
  }

  static async open(address: BrokerAddress, dial: Dial, log: Log): Promise<RemoteAdapter> {
    const adapter = new RemoteAdapter(address, dial, log);
    await adapter.connection.start(CONNECT_PATIENCE_MS);
    return adapter;
  }

  get dealsPartitions(): boolean {
    return this.address.product === 'Kafka';
  }

  get connected(): boolean {
    return this.connection.current !== undefined;
  }

  publish(messages: Envelope[]): Promise<void> {
    return this.use((connection) => connection.publish(messages));
  }

  async declareGroup(name: GroupName & GroupOptions): Promise<void> {
    const declared = await this.connection.current?.declareGroup(name).then(
      () => true,
      (error: unknown) => (blamesMessage(error) ? Promise.reject(error) : false),
    );
    this.groups.set(keyOf(name), name);
    if (!declared) this.undeclared.add(name);
  }

  deleteGroup(name: GroupName): Promise<void> {
    this.groups.delete(keyOf(name));
    return this.use((connection) => connection.deleteGroup(name));
  }

  async consume(options: ConsumeOptions): Promise<Consumer> {
    const named = { ...options, anonymousGroup: `anonymous.${randomUUID()}` };
    let reported = false;
    const keeper = new Keeper(
      async (lifetime) => this.connection.current?.consume(named, lifetime),
      {
        failed: (error) => {
          if (reported || !this.connected) return;
          reported = true;
          this.log(`Reading ${options.destination} was interrupted: ${describeError(error)}`);
        },
      },
    );
    const { deliver } = options;
    // A consumer that opens and breaks in turn is reported once, until it gets somewhere.
    named.deliver = (delivery) => {
      reported = false;
      deliver(delivery);
    };
    await keeper.start(SUBSCRIBE_PATIENCE_MS);
    return {
      get listening() {
        return keeper.current !== undefined;
      },
      close: () => keeper.close(),
    };
  }

  close(): Promise<void> {
    this.closed = true;
    return this.connection.close();
  }

  /** Rides out a short interruption, and first declares what is owed. */
  private async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const deadline = Date.now() + CONNECT_PATIENCE_MS;
    while (!this.connected && !this.closed && Date.now() < deadline) await pause(RECHECK_MS);
    try {
      const connection = this.connection.current;
      // In words only: even a refused login is no fault of the message that is being published.
      if (!connection) throw new Error(describeError(this.lastFailure ?? 'no connection'));
      for (const name of this.undeclared) await this.declareOwed(connection, name);
      return await work(connection);
    } catch (error) {
      throw explained(this.address, error);
    }
  }

  private async declareOwed(connection: Connection, name: GroupName): Promise<void> {
    try {
      if (this.groups.has(keyOf(name))) await connection.declareGroup(name);
    } catch (error) {
      if (!blamesMessage(error)) throw error;
      this.log(describeError(error));
    }
    this.undeclared.delete(name);
  }
}

function keyOf({ destination, group }: GroupName): string {
  return JSON.stringify([destination, group]);
}
