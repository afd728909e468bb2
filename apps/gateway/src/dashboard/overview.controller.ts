import { stripVTControlCharacters } from 'node:util';
import type { FailedTask, OverviewResource, RunCounts } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import {
  countRuns,
  countUnfinished,
  listFailures,
  listServiceProcesses,
  readExecutions,
  readOutputTails,
  readLatestExecutions,
  type TaskFailures,
} from '@millrace/store';
import { Controller, Get } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { executionResource } from '../executions/resources.js';
import { Id, Input } from '../http/input.js';

const HOUR_MS = 3_600_000;
const FAILED_TASKS_SHOWN = 50;
const SLICES = 24;
const LONGEST_LINE = 500;

const Period = z.object({
  hours: Id.min(1)
    .max(24 * 31)
    .default(24),
});

@Controller('overview')
export class OverviewController {
  constructor(private readonly resources: Resources) {}

  @Get()
  @Requires('VIEW', { tasks: 'filtered' })
  async overview(
    @Input(Period) { hours }: z.output<typeof Period>,
    @Who() { tasks }: Principal,
  ): Promise<OverviewResource> {
    const { database, broker } = this.resources;
    const since = new Date(Date.now() - hours * HOUR_MS);
    const [unfinished, failures, processes] = await Promise.all([
      countUnfinished(database.pool, tasks),
      listFailures(database.pool, tasks, since, FAILED_TASKS_SHOWN),
      listServiceProcesses(database.pool),
    ]);
    return {
      ...unfinished,
      failed: failures[0]?.total ?? 0,
      failedTasks: await this.describe(failures),
      services: processes.map(({ id, startedAt, seenAt, ...process }) => ({
        ...process,
        startedAt: startedAt.toISOString(),
        seenAt: seenAt.toISOString(),
      })),
      brokerConnected: broker.connected,
    };
  }

  @Get('runs')
  @Requires('VIEW', { tasks: 'filtered' })
  async runs(
    @Input(Period) { hours }: z.output<typeof Period>,
    @Who() { tasks }: Principal,
  ): Promise<RunCounts[]> {
    const sliceMs = (hours * HOUR_MS) / SLICES;
    // Slices begin at round times, so that the bars stand still from one reading to the next.
    const since = (Math.floor(Date.now() / sliceMs) - SLICES) * sliceMs;
    const rows = await countRuns(
      this.resources.database.pool,
      tasks,
      new Date(since),
      sliceMs / 1000,
    );
    return Array.from({ length: SLICES + 1 }, (_, index) => {
      const from = new Date(since + index * sliceMs);
      const own = rows.filter((row) => row.from.getTime() === from.getTime());
      const counts = Object.fromEntries(own.map(({ state, count }) => [state, count]));
      return { from: from.toISOString(), counts };
    });
  }

  private async describe(failures: TaskFailures[]): Promise<FailedTask[]> {
    const { pool } = this.resources.database;
    const ids = failures.map(({ lastId }) => lastId);
    const [failed, tails, latest] = await Promise.all([
      readExecutions(pool, ids),
      readOutputTails(pool, ids),
      readLatestExecutions(
        pool,
        failures.map(({ name }) => name),
      ),
    ]);
    return failures.flatMap(({ name, failures, lastId }) => {
      const record = failed.find(({ id }) => id === lastId);
      const later = latest.find((each) => each.name === name && each.id !== lastId);
      const laterRun = later ? { executionId: later.id, state: later.state } : null;
      return record
        ? [
            {
              failures,
              lastFailure: executionResource(record),
              lastOutput: tellingLine(tails.get(lastId)),
              laterRun,
            },
          ]
        : [];
    });
  }
}

/** The last line that speaks of a failure, else the last of all. Indented ones belong to a stack trace. */
function tellingLine(output = ''): string | null {
  const lines = stripVTControlCharacters(output)
    .split(/[\r\n]/)
    .filter((line) => /^\S/.test(line));
  const line = lines.findLast((each) => /error|exception|fatal|fail/i.test(each)) ?? lines.at(-1);
  return line?.slice(0, LONGEST_LINE) ?? null;
}
