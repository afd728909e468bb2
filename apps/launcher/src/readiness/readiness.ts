import { describeError, type ReadyCheck } from '@millrace/contracts';
import { applyEvent, fillPlaceholders, placeholderNames } from '@millrace/launch';
import { Loop, Resources, Secrets } from '@millrace/service';
import {
  claimReadyChecks,
  ExecutionSignal,
  findExecutions,
  lockExecutions,
  msUntilNextCheck,
  passReadyCheck,
  postponeReadyCheck,
} from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { type ProcessExecution, TaskSpecs } from '../invocation/task-specs.js';
import {
  CHECK_TIMEOUT_MS,
  checkFile,
  checkProgram,
  checkQuery,
  commandSaysNotYet,
  type Finding,
  taskSaysNotYet,
} from './checks.js';

const MOST_AT_ONCE = 8;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 30_000;
const SWEEP_MS = 30_000;
/** Checks that come due close together share a turn. */
const SHORTEST_PAUSE_MS = 20;

/** Runs the readiness checks that are due. An execution holds no lock and no slot until its own passes. */
@Injectable()
export class Readiness implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly running = new Set<Promise<void>>();
  private readonly closing = new AbortController();
  private readonly loop: Loop;

  constructor(
    private readonly resources: Resources,
    private readonly specs: TaskSpecs,
  ) {
    this.loop = new Loop(
      { purpose: 'run readiness checks', log: resources.log, sweepMs: SWEEP_MS },
      () => this.turn(),
    );
  }

  onApplicationBootstrap(): void {
    this.loop.wakeOn(this.resources.database.signals.on(ExecutionSignal.readyCheck));
    this.loop.wake();
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.loop.stop();
    this.closing.abort();
  }

  private async turn(): Promise<void> {
    const { database, settings, log } = this.resources;
    const labels = settings.launcherLabels;
    const count = MOST_AT_ONCE - this.running.size;
    if (count === 0) return;
    const holdMs = 2 * CHECK_TIMEOUT_MS;
    for (const due of await claimReadyChecks(database.pool, { labels, count, holdMs })) {
      const check: Promise<void> = this.check(due.executionId, due.tries)
        .catch((error: unknown) =>
          log(`Cannot check execution ${due.executionId} for now: ${describeError(error)}`),
        )
        .finally(() => {
          this.running.delete(check);
          this.loop.wake();
        });
      this.running.add(check);
    }
    const nextMs = await msUntilNextCheck(database.pool, labels);
    if (nextMs !== null) this.loop.wakeIn(Math.max(nextMs, SHORTEST_PAUSE_MS));
  }

  private async check(id: number, tries: number): Promise<void> {
    const { database } = this.resources;
    const [execution] = (await findExecutions(database.pool, [id])) as ProcessExecution[];
    const readyCheck = execution?.plan.policy.readyCheck;
    if (!readyCheck) return;
    let finding: Finding;
    try {
      finding = await this.ask(readyCheck, execution);
    } catch (error) {
      if (this.closing.signal.aborted) return;
      return this.fail(id, describeError(error).trim());
    }
    if (finding.ready) {
      await database.atomically((tx) => [lockExecutions(tx), passReadyCheck(tx, id)]);
    } else {
      const waitMs = Math.min(FIRST_WAIT_MS * 2 ** (tries - 1), LONGEST_WAIT_MS);
      await postponeReadyCheck(database.pool, id, waitMs, finding.why);
    }
  }

  private async ask(check: ReadyCheck, execution: ProcessExecution): Promise<Finding> {
    const { placeholders } = execution.plan;
    if (check.kind === 'file') return checkFile(pathOf(check.path, placeholders));
    if (check.kind === 'sql') {
      const secrets = new Secrets(this.resources.settings.secretsDir, process.env);
      const url = fillPlaceholders(check.databaseUrl, {}, (name) => secrets.read(name));
      return checkQuery(url, check.query, placeholders);
    }
    const { signal } = this.closing;
    const spec = await this.specs.of(execution, signal);
    // Its attempt has not begun, so it has no business with the gateway yet.
    const { MILLRACE_TASK_TOKEN, ...env } = spec.env;
    if (check.kind === 'task')
      return checkProgram(
        { ...spec, env: { ...env, MILLRACE_READY_CHECK: 'true' } },
        taskSaysNotYet,
        signal,
      );
    const shell = {
      command: '/bin/sh',
      args: ['-c', check.command, 'check', ...execution.plan.args],
    };
    return checkProgram({ ...spec, ...shell, env }, commandSaysNotYet, signal);
  }

  private fail(id: number, cause: string): Promise<void> {
    return this.resources.database.transaction(async (tx) => {
      const [, found] = await Promise.all([lockExecutions(tx), findExecutions(tx, [id])]);
      await applyEvent(
        tx,
        found.filter(({ standing }) => standing?.check),
        () => ({ type: 'refused', at: new Date(), reason: `The readiness check failed: ${cause}` }),
      );
    });
  }
}

/** A path with a placeholder left in it would be waited for in vain. */
function pathOf(written: string, placeholders: Record<string, string> = {}): string {
  const unknown = placeholderNames(written).find((name) => !Object.hasOwn(placeholders, name));
  if (unknown) throw new Error(`Its path uses \${${unknown}}, which this launch does not have.`);
  return fillPlaceholders(written, placeholders);
}
