import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, mapValues } from '@millrace/contracts';
import { fillPlaceholders } from '@millrace/launch';
import { Loop, type Resources, Secrets } from '@millrace/service';
import type { InstanceReport, StreamInstance } from '@millrace/store';
import { InstanceLog } from './instance-log.js';

const FIRST_BACK_OFF_MS = 500;
const LONGEST_BACK_OFF_MS = 30_000;
/** After running this long, an app's next failure counts as its first. */
const HEALTHY_MS = 60_000;
/** An app that has failed must stay up this long to count as deployed, or its state would flap. */
const PROBATION_MS = 1_000;
const END_PATIENCE_MS = 45_000;

/** `let-go` leaves a process running. */
export type Ending = 'stop' | 'let-go';

/** One start of an instance, as its host sees it. */
export interface Run {
  instance: StreamInstance;
  log: InstanceLog;
  /** Its reason is an `Ending`. */
  ending: AbortSignal;
  secrets: Secrets;
  /** With their secrets filled in. */
  properties(): Record<string, string>;
  up(attributes?: Record<string, string>): void;
  /** Says where it runs, and nothing of its state. */
  describe(attributes: Record<string, string>): void;
  /** It cannot do its work, but needs no new start from the runner. */
  impaired(reason: string, restarts?: number): void;
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) =>
    signal.addEventListener('abort', () => resolve(), { once: true }),
  );
}

/** Keeps one instance of an app running, and its state on record. */
export class Instance {
  private readonly ending = new AbortController();
  private readonly log: InstanceLog;
  private readonly reporting: Loop;
  private readonly kept: Promise<void>;
  private status: InstanceReport;
  private probation: NodeJS.Timeout | undefined;

  /** `host` runs the app until it is told to end, and rejects if the app fails. */
  constructor(
    private readonly row: StreamInstance,
    private readonly resources: Resources,
    report: (status: InstanceReport) => Promise<void>,
    private readonly host: (run: Run) => Promise<void>,
  ) {
    const { id, state, reason, restarts, attributes } = row;
    this.status = { id, state, reason, restarts, attributes };
    this.log = new InstanceLog(row, resources);
    const purpose = `record the state of ${row.stream}.${row.label}`;
    this.reporting = new Loop({ purpose, log: resources.log }, () => report(this.status));
    this.kept = this.keep();
  }

  /** An app that hangs, as on a database's lock, is left behind rather than waited for. */
  async end(how: Ending): Promise<void> {
    this.ending.abort(how);
    await Promise.race([this.kept, sleep(END_PATIENCE_MS, null, { ref: false })]);
    await Promise.all([this.reporting.stop(), this.log.close()]);
  }

  private async keep(): Promise<void> {
    const { signal } = this.ending;
    for (let failures = 0; !signal.aborted;) {
      const started = Date.now();
      try {
        await this.runOnce();
      } catch (error) {
        const reason = this.log.masked(describeError(error));
        if (Date.now() - started > HEALTHY_MS) failures = 0;
        const ms = Math.min(FIRST_BACK_OFF_MS * 2 ** failures++, LONGEST_BACK_OFF_MS);
        this.log.line(`ERROR ${reason}`);
        if (signal.aborted) return;
        this.update({
          state: 'failed',
          reason,
          restarts: this.status.restarts + 1,
          attributes: {},
        });
        await sleep(ms, null, { signal }).catch(() => null);
      }
    }
  }

  private async runOnce(): Promise<void> {
    // A signal for each run, so that listeners do not gather over restarts.
    const ending = new AbortController();
    const end = (): void => ending.abort(this.ending.signal.reason);
    setMaxListeners(0, ending.signal);
    this.ending.signal.addEventListener('abort', end);
    const secrets = new Secrets(this.resources.settings.secretsDir, process.env);
    this.log.secrets = secrets.values;
    try {
      await this.host({
        instance: this.row,
        log: this.log,
        ending: ending.signal,
        secrets,
        properties: () =>
          mapValues(this.row.plan.properties, (value) =>
            fillPlaceholders(value, {}, (name) => secrets.read(name)),
          ),
        up: (attributes = this.status.attributes) => this.up(attributes),
        describe: (attributes) => {
          this.status = { ...this.status, attributes };
          this.reporting.wake();
        },
        impaired: (reason, restarts = this.status.restarts) =>
          this.update({ state: 'failed', reason, restarts }),
      });
    } finally {
      clearTimeout(this.probation);
      this.ending.signal.removeEventListener('abort', end);
    }
  }

  private up(attributes: Record<string, string>): void {
    const deployed = (): void => this.update({ state: 'deployed', reason: null });
    this.update({
      attributes: { ...attributes, ...(!this.row.plan.platform && { host: hostname() }) },
    });
    if (this.status.state === 'failed') this.probation = setTimeout(deployed, PROBATION_MS);
    else deployed();
  }

  private update(change: Partial<InstanceReport>): void {
    clearTimeout(this.probation);
    this.status = { ...this.status, ...change };
    this.reporting.wake();
  }
}
