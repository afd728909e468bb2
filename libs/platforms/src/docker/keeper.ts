import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@millrace/contracts';
import { createContainer, fetchImage } from './create-container.js';
import { addToReport, type Order } from './order.js';
import { lastWords, Runtime } from './runtime.js';

const RETRY_MS = 200;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

interface ContainerState {
  Running: boolean;
  StartedAt: string;
  ExitCode: number;
  OOMKilled: boolean;
}

/**
 * Sees one container through, from the pull to its removal. It runs as a local task, so the
 * supervisor masks and keeps the output, and both outlive the launcher.
 */
export class Keeper {
  private readonly runtime: Runtime;
  private readonly over = new AbortController();
  private timedOut = false;

  constructor(
    private readonly order: Order,
    private readonly stopRequested: Promise<unknown>,
  ) {
    this.runtime = new Runtime(order.runtime, order.folder);
  }

  async keep(): Promise<void> {
    const { order, runtime } = this;
    const stopped = this.stopRequested.then(() => {
      throw new Error('It was stopped before its container started.');
    });
    try {
      const imageCommand = await Promise.race([fetchImage(order, runtime), stopped]);
      await createContainer(order, imageCommand, runtime);
    } catch (error) {
      return addToReport(order.folder, { notStarted: describeError(error), tidy: true });
    }
    await this.run().finally(() => this.over.abort());
    if (!order.keep) await runtime.call(['rm', '--volumes', order.name]);
    addToReport(order.folder, { tidy: true });
  }

  private async run(): Promise<void> {
    const { name, folder } = this.order;
    const attached = this.attach();
    void this.stopRequested.then(() => this.stop());
    const startedAt = await this.whenStarted(attached);
    if (!startedAt) {
      const notStarted = `The container could not start: ${lastWords(await attached)}.`;
      return addToReport(folder, { notStarted });
    }
    addToReport(folder, { startedAt });
    this.stopAtTimeout(startedAt).catch(() => undefined);

    await attached;
    let state = await this.state();
    // The command can lose its container, as when Docker's daemon restarts.
    if (state.Running) state = await this.runtime.call(['wait', name]).then(() => this.state());
    // With the first version of control groups, Podman's only sign is a file that its monitor leaves.
    const outOfMemory = state.OOMKilled || existsSync(join(folder, 'oom'));
    addToReport(folder, {
      ended: { status: state.ExitCode, outOfMemory, timedOut: this.timedOut },
    });
  }

  /** Starts the container and passes on its output. Resolves to the end of its error output. */
  private async attach(): Promise<string> {
    const { runtime, name, folder } = this.order;
    const child = spawn(runtime, ['start', '--attach', name], {
      cwd: folder,
      stdio: ['ignore', 'inherit', 'pipe'],
      detached: true,
    });
    let recent = '';
    child.stderr.on('data', (bytes: Buffer) => (recent = recent.slice(-4000) + bytes.toString()));
    child.stderr.pipe(process.stderr);
    await once(child, 'close');
    return recent;
  }

  private async whenStarted(attached: Promise<unknown>): Promise<number | undefined> {
    let detached = false;
    const ended = attached.then(() => (detached = true));
    for (;;) {
      await Promise.race([ended, sleep(RETRY_MS)]);
      const isLastLook = detached;
      // Until then it is the year 1.
      const startedAt = Date.parse((await this.state()).StartedAt);
      if (startedAt > 0) return startedAt;
      if (isLastLook) return undefined;
    }
  }

  private async stopAtTimeout(startedAt: number): Promise<void> {
    const { timeoutMs } = this.order;
    if (timeoutMs === null) return;
    for (let left; (left = startedAt + timeoutMs - Date.now()) > 0;)
      await sleep(Math.min(left, LONGEST_TIMER_MS), null, this.over);
    if (!(await this.state()).Running) return;
    this.timedOut = true;
    await this.stop();
  }

  /** Repeated, because stopping a container that is only about to start does nothing. */
  private async stop(): Promise<void> {
    const seconds = String(Math.ceil(this.order.stopGraceMs / 1000));
    while (!this.over.signal.aborted) {
      await this.runtime.call(['stop', '-t', seconds, this.order.name]).catch(() => undefined);
      await sleep(RETRY_MS);
    }
  }

  private state(): Promise<ContainerState> {
    return this.runtime.inspect('container', this.order.name, 'State');
  }
}
