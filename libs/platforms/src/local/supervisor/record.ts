import { closeSync, openSync, readFileSync, unlinkSync, writeSync } from 'node:fs';
import { errorCode } from '@millrace/contracts';
import type { ProcessIdentity } from '@millrace/processes';
import type { Ending } from '../protocol.js';

/** What the next supervisor needs to take a task over. It holds nothing of the command. */
export interface Start {
  at: number;
  pipe: string;
  timeoutMs: number | null;
  stopGraceMs: number;
  outputLimit: number;
  hasSecrets: boolean;
}

export interface Spawned {
  pid: number;
  /** Null when the program had already ended. */
  leader: ProcessIdentity | null;
}

export interface Facts {
  start?: Start;
  spawned?: Spawned;
  ending?: Ending;
}

/** An attempt's file of JSON lines. That it exists means that the attempt must not start again. */
export class AttemptRecord {
  private fd: number | null = null;
  private unwritten: Facts | null = null;

  constructor(private readonly path: string) {}

  create(start: Start): void {
    this.fd = openSync(this.path, 'ax', 0o600);
    writeSync(this.fd, JSON.stringify({ start }));
  }

  read(): Facts {
    const facts: Facts = {};
    for (const line of readFileSync(this.path, 'utf8').split('\n')) {
      try {
        Object.assign(facts, JSON.parse(line));
      } catch {
        // A line cut short by a crash or a full disk says nothing.
      }
    }
    return facts;
  }

  /** Never throws: facts that the disk refuses wait in memory for `save`. */
  add(facts: Facts): void {
    this.unwritten = { ...this.unwritten, ...facts };
    this.save();
  }

  /** True when every fact is in the file. */
  save(): boolean {
    if (!this.unwritten) return true;
    try {
      const line = Buffer.from(`\n${JSON.stringify(this.unwritten)}`);
      this.fd ??= openSync(this.path, 'a', 0o600);
      if (writeSync(this.fd, line) < line.length) return false;
      if (this.unwritten.ending) this.close();
      this.unwritten = null;
      return true;
    } catch (error) {
      // With the whole directory removed, there is nobody left to tell.
      return errorCode(error) === 'ENOENT';
    }
  }

  remove(): void {
    this.close();
    unlinkSync(this.path);
  }

  private close(): void {
    if (this.fd !== null) closeSync(this.fd);
    this.fd = null;
  }
}
