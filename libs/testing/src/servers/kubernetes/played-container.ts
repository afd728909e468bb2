import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { closeSync, constants, openSync, readFileSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import { constants as system } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1ContainerStateTerminated } from '@kubernetes/client-node';
import { signalGroup } from '@millrace/processes';

const LONGEST_MESSAGE = 4096;

/** One run of a container, as a process. Its log is kept and served as a kubelet does. */
export class PlayedContainer {
  readonly startedAt = new Date();
  readonly ended: Promise<V1ContainerStateTerminated>;
  readonly pid: number | undefined;
  /** What the runtime will give as the reason of its end. */
  reason: string | undefined;
  private readonly lines: { at: Date; bytes: Buffer }[] = [];
  private readonly news = new EventEmitter().setMaxListeners(0);
  private hasEnded = false;

  constructor([command = '', ...args]: string[], env: Record<string, string>, folder: string) {
    const [pipe, messageFile] = [join(folder, 'pipe'), messageFileIn(folder)];
    writeFileSync(messageFile, '');
    // Node's own pipes are sockets, which a program cannot open as /dev/stdout.
    execFileSync('mkfifo', [pipe]);
    const reader = new Socket({
      fd: openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK),
      writable: false,
    });
    const writer = openSync(pipe, 'w');
    const child = spawn(command, args, {
      env,
      cwd: folder,
      detached: true,
      stdio: ['ignore', writer, writer],
    });
    closeSync(writer);
    this.pid = child.pid;
    this.ended = this.outlive(child, this.keep(reader), messageFile).finally(() => {
      this.hasEnded = true;
      this.news.emit('news');
    });
  }

  /** SIGTERM, and SIGKILL after the grace period. */
  async stop(graceSeconds: number): Promise<void> {
    if (this.pid && !this.hasEnded) {
      try {
        process.kill(this.pid, 'SIGTERM');
      } catch {
        // It has just ended.
      }
    }
    const force = setTimeout(() => this.kill(), graceSeconds * 1000);
    await this.ended;
    clearTimeout(force);
  }

  kill(): void {
    if (this.pid && !this.hasEnded) signalGroup(this.pid, 'SIGKILL');
  }

  /** A container's first process gets no signal for which it has no handler yet. */
  async untilItHandlesTerm(): Promise<void> {
    const caught = (): bigint =>
      BigInt(`0x${/SigCgt:\s*(\w+)/.exec(readFileSync(`/proc/${this.pid}/status`, 'utf8'))?.[1]}`);
    while (!this.hasEnded && !(caught() & (1n << BigInt(system.signals.SIGTERM - 1))))
      await sleep(5);
  }

  async serveLog(query: URLSearchParams, response: ServerResponse): Promise<void> {
    const since = new Date(query.get('sinceTime') ?? 0);
    response.flushHeaders();
    for (let next = 0; ; await once(this.news, 'news')) {
      for (const { at, bytes } of this.lines.slice(next)) {
        const stamp = query.get('timestamps') ? `${at.toISOString().replace('Z', '000000Z')} ` : '';
        if (at >= since) response.write(Buffer.concat([Buffer.from(stamp), bytes]));
      }
      next = this.lines.length;
      if (this.hasEnded || !query.get('follow') || response.destroyed) return void response.end();
    }
  }

  private async keep(output: Socket): Promise<void> {
    let rest = '';
    const add = (lines: string[]): void => {
      for (const line of lines)
        this.lines.push({ at: new Date(), bytes: Buffer.from(line, 'latin1') });
      this.news.emit('news');
    };
    for await (const text of output.setEncoding('latin1')) {
      const lines = (rest + text).split(/(?<=\n)/);
      rest = lines.at(-1)?.endsWith('\n') ? '' : (lines.pop() ?? '');
      add(lines);
    }
    if (rest) add([rest]);
  }

  private async outlive(
    child: ChildProcess,
    drained: Promise<void>,
    messageFile: string,
  ): Promise<V1ContainerStateTerminated> {
    const [exit] = await Promise.allSettled([once(child, 'exit')]);
    this.kill();
    await drained;
    const finishedAt = new Date();
    // As containerd reports it.
    if (exit.status === 'rejected')
      return {
        exitCode: 128,
        reason: 'StartError',
        message: String(exit.reason),
        startedAt: new Date(0),
        finishedAt,
      };
    const [code, signal] = exit.value as [number | null, NodeJS.Signals];
    const exitCode = code ?? 128 + system.signals[signal];
    const message = readFileSync(messageFile).subarray(-LONGEST_MESSAGE).toString();
    const reason = this.reason ?? (exitCode ? 'Error' : 'Completed');
    return { exitCode, reason, message, startedAt: this.startedAt, finishedAt };
  }
}

export function messageFileIn(folder: string): string {
  return join(folder, 'termination-log');
}
