import { readdirSync, readFileSync } from 'node:fs';
import type { Stage } from './stage.js';

const SAMPLE_MS = 5000;
const QUEUE_TABLES = [
  'outbox',
  'queue_messages',
  'queue_members',
  'queue_groups',
  'queue_dead_letters',
  'lock',
];

/** How much a figure may rise from the middle third of a soak to the last, and still be flat. */
const ALLOWED_RISE = { MiB: 10, descriptors: 4, rows: 50, 'KiB on disk': 1024 };
type Unit = keyof typeof ALLOWED_RISE;

export interface Trend {
  subject: string;
  unit: Unit;
  /** The median of each third. The first holds the warming up. */
  thirds: number[];
  isFlat: boolean;
}

function trendOf(subject: string, unit: Unit, samples: number[]): Trend {
  const thirds = [0, 1, 2].map((n) => {
    const third = samples.slice((n * samples.length) / 3, ((n + 1) * samples.length) / 3);
    return Math.round(third.sort((a, b) => a - b)[third.length >> 1] ?? NaN);
  });
  const [, middle = NaN, last = NaN] = thirds;
  return { subject, unit, thirds, isFlat: last - middle <= ALLOWED_RISE[unit] };
}

/** Measures the processes that a soak never ends, and the tables that work passes through. */
export class Gauges {
  private readonly series = new Map<string, { subject: string; unit: Unit; samples: number[] }>();
  private readonly timer: NodeJS.Timeout;

  constructor(private readonly stage: Stage) {
    // A sample fails while PostgreSQL is away.
    this.timer = setInterval(() => void this.sample().catch(() => undefined), SAMPLE_MS).unref();
  }

  stop(): Trend[] {
    clearInterval(this.timer);
    return [...this.series.values()].map(({ subject, unit, samples }) =>
      trendOf(subject, unit, samples),
    );
  }

  private async sample(): Promise<void> {
    for (const { name, pid, supervisor } of this.stage.replicas) {
      if (!name.endsWith('-2')) continue;
      if (pid) this.sampleProcess(name, pid);
      if (supervisor) this.sampleProcess(`supervisor of ${name}`, supervisor.pid);
    }
    for (const table of QUEUE_TABLES) {
      const [size] = await this.stage.sql<{ rows: number; bytes: number }>(
        `SELECT count(*) AS rows, pg_total_relation_size('millrace.${table}') AS bytes
         FROM millrace.${table}`,
      );
      this.note(table, 'rows', Number(size?.rows));
      this.note(table, 'KiB on disk', Number(size?.bytes) / 1024);
    }
  }

  private sampleProcess(name: string, pid: number): void {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    this.note(name, 'MiB', Number(/VmRSS:\s*(\d+)/.exec(status)?.[1]) / 1024);
    this.note(name, 'descriptors', readdirSync(`/proc/${pid}/fd`).length);
  }

  private note(subject: string, unit: Unit, value: number): void {
    const key = `${subject} ${unit}`;
    const series = this.series.get(key) ?? { subject, unit, samples: [] };
    this.series.set(key, series);
    series.samples.push(value);
  }
}
