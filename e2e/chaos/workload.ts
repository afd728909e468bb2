import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import type { Broker } from '@millrace/broker';
import type { LaunchRequest } from '@millrace/client';
import { describeError, MillraceError, TASK_LAUNCH_REQUESTS } from '@millrace/contracts';
import { deployerProperties } from '@millrace/task';
import { Random } from './random.js';
import type { Stage } from './stage.js';

export const GRAPH_STEPS = 4;
export const JOB_ROWS = 40;
export const SCHEDULE_PERIOD_MS = 4000;
const PACE_MS = 1000;
/** Nothing new is sent while so much is unfinished, so a slow machine gets less to do. */
const BACKLOG = 25;
const REQUEST_LIMIT_MS = 15_000;

const MIX = { launch: 4, message: 3, 'stream message': 2, lock: 4, graph: 1, job: 1 };
type Kind = keyof typeof MIX;

/** A launch that Millrace has said yes to. Its key is also its correlation id. */
export interface Accepted {
  kind: Kind;
  key: string;
  executionId?: number;
}

export async function defineWork({ client, folder }: Stage): Promise<void> {
  for (const [name, file] of Object.entries({ work: 'work.sh', copy: 'copy.mjs' }))
    await client.apps.register({ type: 'task', name, uri: pathToFileURL(join(folder, file)).href });
  const definitions = {
    work: 'work',
    tick: 'work',
    graph: 'a: work && <b: work --seconds=1 || c: work --seconds=0.2> && d: work',
    copy: "copy --target.secret='${secret:TARGET}'",
  };
  for (const [name, definition] of Object.entries(definitions))
    await client.tasks.create({ name, definition });
  const definition = 'http --port=0 | task-launcher';
  await client.streams.create({ name: 'inlet', definition, deploy: true });
}

/** Uses the installation as patient users would: a request that gets no answer is sent again. */
export class Workload {
  readonly accepted: Accepted[] = [];
  /** The job instances that were begun. Each is launched again until it completes. */
  readonly jobs: string[] = [];
  /** Answers that no outage explains. */
  readonly refusals: string[] = [];
  /** Every occurrence from `from` and before `to` must fire. */
  readonly schedule = { from: 0, to: 0 };
  private readonly underWay = new Map<string, Kind>();
  private sending = true;
  private abandoned = false;

  constructor(
    private readonly stage: Stage,
    private readonly broker: Broker,
    /** Tells this workload's keys and schedule from those of an earlier one on the stage. */
    readonly name: string,
  ) {}

  get unfinished(): string[] {
    return [...this.underWay.keys()];
  }

  async start(): Promise<void> {
    await this.stage.client.schedules.create({
      scheduleName: this.name,
      taskDefinitionName: 'tick',
      expression: `*/${SCHEDULE_PERIOD_MS / 1000} * * * * *`,
      overlap: 'allow',
      catchUp: 'all',
    });
    this.schedule.from = Date.now();
    void this.keepSending();
  }

  /** Sends nothing new. What has been begun goes on. */
  finish(): void {
    this.sending = false;
    this.schedule.to = Date.now();
    this.track('the schedule', 'launch', async () => {
      // A pause would also hold back the firings that still wait.
      const passed = `
        SELECT FROM millrace.schedule s WHERE name = $1 AND next_at >= $2 AND NOT EXISTS (
          SELECT FROM millrace.firing WHERE schedule_id = s.id AND state = 'waiting')`;
      await this.until(passed, this.name, new Date(this.schedule.to));
      await this.insist(() => this.stage.client.schedules.pauseAll());
    });
  }

  abandon(): void {
    this.sending = false;
    this.abandoned = true;
  }

  private async keepSending(): Promise<void> {
    const deck = new Random(this.name).deal(Object.keys(MIX) as Kind[], (kind) => MIX[kind]);
    const waiting = `SELECT FROM millrace.execution WHERE state = 'queued' LIMIT ${BACKLOG}`;
    for (let n = 0; ; n++) {
      const queued = await this.insist(() => this.stage.sql(waiting)).catch(() => []);
      if (!this.sending) return;
      if (queued.length + this.underWay.size < BACKLOG) {
        const kind = deck.next().value;
        const key = `${this.name}-${n}`;
        // A job is three Node processes, which is dear.
        if (kind !== 'job' || ![...this.underWay.values()].includes('job'))
          this.track(key, kind, () => this.send(kind, key, new Random(key)));
      }
      await sleep(PACE_MS);
    }
  }

  private track(key: string, kind: Kind, work: () => Promise<unknown>): void {
    this.underWay.set(key, kind);
    void work()
      .catch((error: unknown) => this.refusals.push(`${kind} ${key}: ${describeError(error)}`))
      .finally(() => this.underWay.delete(key));
  }

  private send(kind: Kind, key: string, random: Random): Promise<unknown> {
    const args = [
      `--seconds=${random.pick([0, 0, 0.3, 1, 3, 6])}`,
      `--code=${random.pick([0, 0, 0, 3])}`,
    ];
    const request = { name: 'work', args, correlationId: key };
    switch (kind) {
      case 'launch':
        return this.launchAndMeddle(key, request, random);
      case 'message':
        return this.publish(key, request, random);
      case 'stream message':
        return this.post(key, request);
      case 'lock':
        return this.launch(kind, key, lockingRequest(random));
      case 'graph':
        return this.launch(kind, key, { name: 'graph' });
      case 'job':
        return this.completeJob(key, random);
    }
  }

  private async launch(kind: Kind, key: string, request: LaunchRequest): Promise<number> {
    const { executionId } = await this.insist(() =>
      this.stage.client.tasks.launch({
        ...request,
        idempotencyKey: key,
        correlationId: key,
        whenFull: 'queue',
      }),
    );
    this.accepted.push({ kind, key, executionId });
    return executionId;
  }

  private async launchAndMeddle(key: string, plain: LaunchRequest, random: Random): Promise<void> {
    const policy = { 'deployer.work.retries': '1', 'deployer.work.retry-backoff': '200ms' };
    const request = { ...plain, deploymentProps: policy };
    const id = await this.launch('launch', key, request);
    if (random.oneIn(2)) await this.launch('launch', key, request);
    // It is refused if the execution has ended.
    if (random.oneIn(6)) await this.stage.client.executions.stop(id).catch(() => undefined);
  }

  private async publish(key: string, request: LaunchRequest, random: Random): Promise<void> {
    const send = (sent: LaunchRequest): Promise<void> =>
      this.broker.publish([{ destination: TASK_LAUNCH_REQUESTS, body: JSON.stringify(sent) }]);
    // Without a key it can be sent only once, which Kafka's producer does not promise.
    if (this.stage.brokerName !== 'kafka' && random.oneIn(2)) {
      if (await send(request).catch(() => 'unconfirmed')) return;
    } else await this.insist(() => send({ ...request, idempotencyKey: key }));
    this.accepted.push({ kind: 'message', key });
  }

  private async post(key: string, request: LaunchRequest): Promise<void> {
    await this.insist(async () => {
      const [source] = await this.stage.sql<{ url: string }>(
        `SELECT attributes->>'url' AS url FROM millrace.stream_instance
         WHERE label = 'http' AND wanted AND state = 'deployed'`,
      );
      const response = await fetch(String(source?.url), {
        method: 'POST',
        headers: { 'Content-Type': 'application/json', 'Idempotency-Key': key },
        body: JSON.stringify(request),
        signal: AbortSignal.timeout(REQUEST_LIMIT_MS),
      });
      if (response.status !== 202) throw new Error(await response.text());
    });
    this.accepted.push({ kind: 'stream message', key });
  }

  private async completeJob(run: string, random: Random): Promise<void> {
    // The first job always loses its workers midway, so that the shortest round has a restart.
    const dieAt = this.jobs.length === 0 || random.oneIn(3) ? random.between(12, JOB_ROWS - 1) : -1;
    this.jobs.push(run);
    const request = {
      name: 'copy',
      args: [`--run=${run}`, `--rows=${JOB_ROWS}`, `--die-at=${dieAt}`],
      deploymentProps: {
        'deployer.copy.retries': String(random.between(0, 1)),
        'deployer.copy.retry-backoff': '200ms',
      },
    };
    const ended = `SELECT FROM millrace.execution WHERE id = $1 AND ended_at IS NOT NULL`;
    const completed = `
      SELECT FROM native_batch_job_execution JOIN native_batch_job_execution_params USING (job_execution_id)
      WHERE status = 'COMPLETED' AND parameter_name = 'run' AND parameter_value = $1`;
    for (let n = 1; ; n++) {
      await this.until(ended, await this.launch('job', `${run}-${n}`, request));
      if ((await this.insist(() => this.stage.sql(completed, run))).length > 0) return;
      await sleep(PACE_MS);
    }
  }

  private async until(condition: string, ...values: unknown[]): Promise<void> {
    while ((await this.insist(() => this.stage.sql(condition, ...values))).length === 0)
      await sleep(300);
  }

  private async insist<T>(request: () => Promise<T>): Promise<T> {
    for (;;) {
      if (this.abandoned) throw new Error('The campaign gave up waiting.');
      try {
        return await request();
      } catch (error) {
        if (error instanceof MillraceError && error.kind !== 'unavailable') throw error;
        await sleep(300);
      }
    }
  }
}

function lockingRequest(random: Random): LaunchRequest {
  const first = random.between(2001, 2004);
  const years = random.pick([[first], [first], [first, first + 1]]);
  const lockType = random.pick(['exclusive', 'exclusive', 'shared'] as const);
  return {
    name: 'work',
    args: [`--years=${years.join(' ')}`, `--lock=${lockType}`, `--seconds=${random.between(1, 3)}`],
    deploymentProps: deployerProperties('work', {
      dataSource: 'years',
      interval: `${first}/P${years.length}Y`,
      lockType,
      priority: random.pick([0, 0, 0, 1]),
    }),
  };
}
