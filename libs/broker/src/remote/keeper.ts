import { once, setMaxListeners } from 'node:events';
import { blamesMessage } from '../failures.js';
import { pause } from '../pause.js';

const REOPEN_MS = 500;
const CLOSE_LIMIT_MS = 5_000;

export interface Closable {
  close(): Promise<void>;
}

/**
 * Opens something for the span of `lifetime`. It aborts that, with the reason, when it breaks, and
 * lets go of its sockets when the keeper does. Resolving to undefined means "not yet".
 */
export type Open<T> = (lifetime: AbortController) => Promise<T | undefined>;

/** Keeps a connection or a consumer open, by replacing it whenever it breaks. */
export class Keeper<T extends Closable> {
  private opened: T | undefined;
  private lifetime = new AbortController();
  private readonly closing = new AbortController();

  constructor(
    private readonly open: Open<T>,
    private readonly events: { opened?(): void; failed(error: unknown): void },
  ) {}

  get current(): T | undefined {
    return this.lifetime.signal.aborted ? undefined : this.opened;
  }

  /** Waits a while for the first attempt, and rejects if that shows that no other would succeed. */
  async start(patienceMs: number): Promise<void> {
    const attempted = new AbortController();
    let refusal: unknown;
    void this.keep((error) => {
      if (!attempted.signal.aborted && blamesMessage(error)) {
        refusal = error;
        this.closing.abort();
      }
      attempted.abort();
    });
    await pause(patienceMs, attempted.signal);
    attempted.abort();
    if (refusal) throw refusal;
  }

  async close(): Promise<void> {
    this.closing.abort();
    const { current, lifetime } = this;
    this.opened = undefined;
    // What a failed goodbye leaves behind, the broker clears up when the sockets close.
    const end = (): void => lifetime.abort();
    void (current?.close() ?? Promise.resolve()).then(end, end);
    await pause(CLOSE_LIMIT_MS, lifetime.signal);
    end();
  }

  private async keep(attempted: (error?: unknown) => void): Promise<void> {
    const { signal: closing } = this.closing;
    while (!closing.aborted) {
      const lifetime = (this.lifetime = new AbortController());
      setMaxListeners(Infinity, lifetime.signal);
      const broken = once(lifetime.signal, 'abort').then(() =>
        Promise.reject(lifetime.signal.reason),
      );
      try {
        this.opened = await Promise.race([this.open(lifetime), broken]);
        attempted();
        if (this.opened) {
          this.events.opened?.();
          await broken;
        }
      } catch (error) {
        attempted(error);
        if (!closing.aborted) this.events.failed(error);
      }
      this.opened = undefined;
      lifetime.abort();
      await pause(REOPEN_MS, closing);
    }
  }
}
