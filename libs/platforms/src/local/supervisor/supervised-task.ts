import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, fchownSync, mkdirSync, rmSync } from 'node:fs';
import { findGroupLeader, identify, isAlive, whenGone } from '@millrace/processes';
import type { AttemptId, TaskSpec } from '../../platform.js';
import { furnish, prepareGuest } from '../guest.js';
import { attemptKey, type Layout } from '../layout.js';
import { OutputWriter } from '../output-files.js';
import type { Ending, TaskState } from '../protocol.js';
import { Masker } from './masker.js';
import type { Pipe, PipePool } from './pipes.js';
import { AttemptRecord, type Spawned, type Start } from './record.js';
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
    const { key, startedAt, ending } = this;
    const { size, limit, unwritten } = this.output;
    return { key, startedAt, output: { size, limit, lost: ending ? unwritten : 0 }, ending };
  }

  start(spec: TaskSpec): void {
    void this.run(spec).then((ending) => this.end(ending));
  }

  /** Takes over from an earlier supervisor, given its output segments. Returns the pipe in use. */
  restore(segments: number[]): string | undefined {
    const { start, spawned, ending } = this.record.read();
    this.startedAt = ending?.outcome === 'not-started' ? null : (start?.at ?? Date.now());
    this.output = this.newOutput(start?.outputLimit ?? 0);
    this.output.resume(segments);
    if (ending) return void (this.ending = ending);
    void this.outlast(start, spawned ?? (start && this.findUnrecorded())).then(() => {
      const interruption = { stop: ' It was stopped.', timeout: ' It timed out.', none: '' };
      const reason =
        'The supervisor was killed, or the host restarted, while the task ran, so its exit status is not known.' +
        interruption[this.group?.interruptedBy ?? 'none'];
      this.end({ outcome: 'unknown', reason, at: Date.now() });
    });
    return start?.pipe;
  }

  /** False when there was nothing to stop. */
  stop(): boolean {
    if (this.ending || !this.group) return false;
    this.group.interrupt('stop');
    return true;
  }

  removeFiles(): void {
    this.output.remove();
    this.record.remove();
  }

  /** Runs without a pause up to the spawn, so that `state` then tells whether it started. */
  private async run(given: TaskSpec): Promise<Ending> {
    const { layout, pipes } = this.around;
    const { timeoutMs, stopGraceMs, outputLimit, secrets, user } = given;
    const at = Date.now();
    let spec = given;
    let cwd = `${layout.work}/${spec.executionId}`;
    let { resultsPrefix } = this;
    const masker = new Masker(secrets);
    let pipe: Pipe | undefined;
    let start: Start;
    try {
      pipe = pipes.take();
      const hasSecrets = secrets.length > 0;
      start = { at, pipe: pipe.name, timeoutMs, stopGraceMs, outputLimit, hasSecrets };
      this.record.create(start);
      if (user) {
        const folder = prepareGuest(cwd, user);
        [cwd, resultsPrefix] = [`${folder}/work`, `${folder}/${this.key}`];
        spec = furnish(folder, spec, user, Object.values(resultFiles(resultsPrefix)));
        // Lets it open /dev/stderr. The pipe's own path stays out of its reach.
        fchownSync(pipe.hold(), user.uid, user.gid);
      } else {
        mkdirSync(cwd, { recursive: true, mode: 0o700 });
      }
    } catch (error) {
      if (pipe) pipes.giveBack(pipe);
      return { outcome: 'not-started', reason: preparationFailure(error, layout.root), at };
    }

    let child: ChildProcess;
    try {
      child = spawn(spec.command, spec.args, {
        cwd,
        env: { ...spec.env, ...resultFiles(resultsPrefix) },
        uid: user?.uid,
        gid: user?.gid,
        detached: true,
        stdio: ['ignore', pipe.hold(), pipe.hold()],
      });
      if (child.pid === undefined) throw (await once(child, 'error'))[0];
    } catch (error) {
      pipes.giveBack(pipe);
      return { outcome: 'not-started', reason: masker.whole(spawnFailure(error, spec)), at };
    }
    this.record.add({ spawned: { pid: child.pid, leader: identify(child.pid) } });
    this.startedAt = at;
    this.output = this.newOutput(outputLimit);
    const group = (this.group = new TaskGroup(child.pid, start));
    pipe.sink = (bytes) => this.write(masker.push(bytes));

    const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
    const status = { code, signal, interruptedBy: group.interruptedBy, at: Date.now() };
    await group.clear();
    pipes.giveBack(pipe);
    this.output.write(masker.end());
    return { outcome: 'exited', ...status, ...takeResults(resultsPrefix, masker) };
  }

  /** Watches a task that is not this process's child, and whose exit status is thus out of reach. */
  private async outlast(start?: Start, spawned?: Spawned): Promise<void> {
    const { layout, pipes } = this.around;
    if (!start || !spawned) return;
    const pipe = existsSync(`${layout.pipes}/${start.pipe}`) ? pipes.open(start.pipe) : null;
    if (pipe && !start.hasSecrets) pipe.sink = (bytes) => this.write(bytes);
    const leader = spawned.leader && isAlive(spawned.leader) ? spawned.leader : null;
    // Without its leader, only an open pipe shows that a group of that number is still the task's.
    if (leader || (pipe?.drain() === false && !identify(spawned.pid))) {
      if (start.hasSecrets) {
        const note = 'the supervisor was killed; later output cannot be masked and is left out';
        this.write(Buffer.from(`\n[millrace: ${note}]\n`));
      }
      pipe?.hold();
      this.group = new TaskGroup(spawned.pid, start);
      if (leader) await whenGone(leader, orphanPollMs);
      await this.group.clear();
    }
    if (pipe) pipes.giveBack(pipe);
    for (const file of Object.values(resultFiles(this.resultsPrefix))) {
      rmSync(file, { recursive: true, force: true });
    }
  }

  /** A supervisor that is killed during a spawn leaves a process whose id nobody wrote down. */
  private findUnrecorded(): Spawned | undefined {
    const { MILLRACE_OUTPUTS_FILE } = resultFiles(this.resultsPrefix);
    const leader = findGroupLeader('MILLRACE_OUTPUTS_FILE', MILLRACE_OUTPUTS_FILE);
    if (!leader) return undefined;
    const spawned = { pid: leader.pid, leader };
    this.record.add({ spawned });
    return spawned;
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
