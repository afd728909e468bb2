import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { identify, isAlive, whenGone } from '@millrace/processes';
import type { AttemptId, TaskSpec } from '../../platform.js';
import { attemptKey, type Layout } from '../layout.js';
import { OutputWriter } from '../output-files.js';
import type { Ending, TaskState } from '../protocol.js';
import { Masker } from './masker.js';
import type { Pipe, PipePool } from './pipes.js';
import { AttemptRecord, type Start } from './record.js';
import { resultFiles, takeResults } from './results.js';
import { preparationFailure, spawnFailure } from './start-failure.js';
import { TaskGroup } from './task-group.js';

const outputNewsMs = 100;
const orphanPollMs = 100;

export interface Surroundings {
  layout: Layout;
  pipes: PipePool;
  changed(task: SupervisedTask): void;
}

/** One attempt, from its start until it is forgotten. */
export class SupervisedTask {
  readonly key: string;
  readonly record: AttemptRecord;
  ending: Ending | null = null;
  private startedAt: number | null = null;
  private output: OutputWriter;
  private group: TaskGroup | null = null;
  private outputNews: NodeJS.Timeout | undefined;

  constructor(
    readonly id: AttemptId,
    private readonly around: Surroundings,
  ) {
    this.key = attemptKey(id);
    this.record = new AttemptRecord(`${around.layout.records}/${this.key}`);
    this.output = this.newOutput(0);
  }

  get state(): TaskState {
    const { key, startedAt, output, ending } = this;
    return { key, startedAt, output: { size: output.size, limit: output.limit }, ending };
  }

  start(spec: TaskSpec): void {
    const { layout, pipes } = this.around;
    const cwd = `${layout.work}/${spec.executionId}`;
    let pipe: Pipe;
    let outputFd: number;
    try {
      this.record.create();
      mkdirSync(cwd, { recursive: true, mode: 0o700 });
      pipe = pipes.take();
      outputFd = pipe.hold();
    } catch (error) {
      const reason = preparationFailure(error, layout.root);
      return this.end({ outcome: 'not-started', reason, at: Date.now() });
    }
    const masker = new Masker(spec.secrets);
    void this.run(spec, cwd, pipe, outputFd, masker).then((ending) => this.end(ending));
  }

  /** Takes over from an earlier supervisor, given its output segments. Returns the pipe in use. */
  restore(segments: number[]): string | undefined {
    const { start, ending } = this.record.read();
    this.startedAt = start?.at ?? (ending?.outcome === 'not-started' ? null : Date.now());
    this.output = this.newOutput(start?.outputLimit ?? 0);
    this.output.resume(segments);
    if (ending) return void (this.ending = ending);
    void this.outlast(start).then(() => {
      const interruption = { stop: ' It was stopped.', timeout: ' It timed out.', none: '' };
      const reason =
        'The supervisor was killed, or the host restarted, while the task ran, so its exit status is not known.' +
        interruption[this.group?.interruptedBy ?? 'none'];
      this.end({ outcome: 'unknown', reason, at: Date.now() });
    });
    return start?.pipe;
  }

  stop(): void {
    this.group?.interrupt('stop');
  }

  removeFiles(): void {
    this.output.remove();
    this.record.remove();
  }

  private async run(
    spec: TaskSpec,
    cwd: string,
    pipe: Pipe,
    outputFd: number,
    masker: Masker,
  ): Promise<Ending> {
    const { pipes } = this.around;
    const at = Date.now();
    let exit: Promise<[code: number | null, signal: string | null]>;
    let pid: number;
    try {
      const child = spawn(spec.command, spec.args, {
        cwd,
        env: { ...spec.env, ...resultFiles(this.resultsPrefix) },
        detached: true,
        stdio: ['ignore', outputFd, outputFd],
      });
      if (child.pid === undefined) throw (await once(child, 'error'))[0];
      pid = child.pid;
      exit = new Promise((resolve) => child.on('exit', (...status) => resolve(status)));
    } catch (error) {
      pipes.giveBack(pipe);
      return { outcome: 'not-started', reason: masker.whole(spawnFailure(error, spec)), at };
    }
    const { timeoutMs, stopGraceMs, outputLimit } = spec;
    const hasSecrets = spec.secrets.length > 0;
    const limits = { timeoutMs, stopGraceMs, outputLimit };
    const start = { at, pid, leader: identify(pid), pipe: pipe.name, hasSecrets, ...limits };
    this.record.add({ start });
    this.startedAt = at;
    this.output = this.newOutput(outputLimit);
    const group = (this.group = new TaskGroup(start));
    pipe.sink = (bytes) => this.write(masker.push(bytes));

    const [code, signal] = await exit;
    const status = { code, signal, interruptedBy: group.interruptedBy, at: Date.now() };
    await group.clear();
    pipes.giveBack(pipe);
    this.output.write(masker.end());
    return { outcome: 'exited', ...status, ...takeResults(this.resultsPrefix, masker) };
  }

  /** Watches a task that is not this process's child, and whose exit status is thus out of reach. */
  private async outlast(start: Start | undefined): Promise<void> {
    const { layout, pipes } = this.around;
    if (!start) return;
    const pipe = existsSync(`${layout.pipes}/${start.pipe}`) ? pipes.open(start.pipe) : null;
    if (pipe && !start.hasSecrets) pipe.sink = (bytes) => this.write(bytes);
    const leader = start.leader && isAlive(start.leader) ? start.leader : null;
    // Without its leader, only an open pipe shows that a group of that number is still the task's.
    if (leader || (pipe?.drain() === false && !identify(start.pid))) {
      if (start.hasSecrets) {
        const note = 'the supervisor was killed; later output cannot be masked and is left out';
        this.write(Buffer.from(`\n[millrace: ${note}]\n`));
      }
      pipe?.hold();
      this.group = new TaskGroup(start);
      if (leader) await whenGone(leader, orphanPollMs);
      await this.group.clear();
    }
    if (pipe) pipes.giveBack(pipe);
    for (const file of Object.values(resultFiles(this.resultsPrefix))) {
      rmSync(file, { recursive: true, force: true });
    }
  }

  private write(bytes: Buffer): void {
    this.output.write(bytes);
    this.outputNews ??= setTimeout(() => {
      this.outputNews = undefined;
      this.around.changed(this);
    }, outputNewsMs);
  }

  private end(ending: Ending): void {
    clearTimeout(this.outputNews);
    this.output.close();
    this.ending = ending;
    this.record.add({ ending });
    this.around.changed(this);
  }

  private newOutput(limit: number): OutputWriter {
    return new OutputWriter(`${this.around.layout.output}/${this.key}`, limit);
  }

  private get resultsPrefix(): string {
    return `${this.around.layout.results}/${this.key}`;
  }
}
