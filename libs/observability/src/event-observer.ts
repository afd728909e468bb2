import { isFinal, type TaskEvent } from '@millrace/contracts';
import type { Resources } from '@millrace/service';
import { type OutboxRow, readExecutions } from '@millrace/store';
import type { Spans } from './spans.js';
import { type StepCounts, Tally } from './tally.js';
import { traceOf } from './trace-context.js';

/**
 * Stands between the outbox and the broker. Every change of state passes here, whichever service
 * made it, so metrics, traces and the log need no code on the path of a launch.
 */
export class EventObserver {
  private readonly tally: Tally;

  private constructor(
    private readonly resources: Resources,
    private readonly spans: Spans | undefined,
  ) {
    this.tally = new Tally(resources);
  }

  static async open(resources: Resources): Promise<EventObserver> {
    const { otlpEndpoint } = resources.settings;
    return new EventObserver(
      resources,
      otlpEndpoint ? new (await import('./spans.js')).Spans(otlpEndpoint, resources) : undefined,
    );
  }

  async publish(messages: OutboxRow[]): Promise<void> {
    const events = messages.map(taskEventOf);
    if (this.spans) await this.publishTraced(messages, events, this.spans);
    else await this.resources.broker.publish(messages);
    for (const event of events) if (event) this.observe(event);
    for (const { destination, body } of messages) {
      if (destination === 'step-execution-events') this.tally.countStep(stepCountsOf(body));
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.tally.close(), this.spans?.close()]);
  }

  private observe(event: TaskEvent): void {
    const { executionId, taskName, type, state, attempt, reason } = event;
    this.tally.countTask(event);
    // Only what did not go as hoped has a reason.
    if (reason || this.resources.settings.logEvents) {
      this.resources.log(`Task ${taskName} is ${state}.${reason ? ` ${reason}` : ''}`, {
        executionId,
        taskName,
        ...(type && { type }),
        state,
        attempt,
      });
    }
  }

  private async publishTraced(
    messages: OutboxRow[],
    events: (TaskEvent | undefined)[],
    spans: Spans,
  ): Promise<void> {
    const { resources } = this;
    const records = await readExecutions(
      resources.database.pool,
      events.flatMap((event) => event?.executionId ?? []),
    );
    const traced = new Map(
      await Promise.all(
        records.map(
          async (record) =>
            [record.id, { record, trace: await traceOf(resources, record) }] as const,
        ),
      ),
    );
    const found = events.map((event) => event && traced.get(event.executionId));
    await resources.broker.publish(
      messages.map((message, index) => {
        const traceparent = found[index]?.trace.traceparent();
        return traceparent ? { ...message, headers: { ...message.headers, traceparent } } : message;
      }),
    );
    events.forEach((event, index) => {
      const { record, trace } = found[index] ?? {};
      if (event && record && trace?.sampled && isFinal(event.state)) spans.record(record, trace);
    });
  }
}

function taskEventOf({ isTaskEvent, body }: OutboxRow): TaskEvent | undefined {
  return isTaskEvent ? (JSON.parse(body) as TaskEvent) : undefined;
}

/** A batch app wrote it, and nothing that it writes may stop the relay. */
function stepCountsOf(body: string): StepCounts {
  try {
    return Object(JSON.parse(body)) as StepCounts;
  } catch {
    return { endTime: null, readCount: 0, writeCount: 0, skipCount: 0 };
  }
}
