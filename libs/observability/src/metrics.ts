import type { Resources } from '@millrace/service';
import {
  listKnownGroups,
  listServiceProcesses,
  platformLoads,
  readTotals,
  readVitals,
} from '@millrace/store';
import { labelled } from './series.js';
import { BUCKETS, bucketSeries } from './tally.js';
import { TYPE_EXECUTIONS, TYPE_RUN_SECONDS } from './type-totals.js';

type Sample = [series: string, value: number];

/** All metrics in Prometheus's text format. */
export async function metricsText({ database, broker, settings }: Resources): Promise<string> {
  const { pool } = database;
  const [totals, vitals, loads, processes, groups] = await Promise.all([
    readTotals(pool),
    readVitals(pool),
    platformLoads(
      pool,
      settings.platforms.map(({ name }) => name),
    ),
    listServiceProcesses(pool),
    listKnownGroups(pool),
  ]);
  // The other metrics matter most while the broker is away, so they do not fail with it.
  const deadLetters = broker.connected
    ? await Promise.all(groups.map((each) => broker.deadLetters.count(each))).catch(() => null)
    : null;

  const total = (series: string): Sample => [series, totals.get(series) ?? 0];
  const counter = (name: string, help: string, label?: string, values: string[] = []): string =>
    family(
      name,
      'counter',
      help,
      label ? values.map((value) => total(labelled(name, { [label]: value }))) : [total(name)],
    );
  const counterByType = (name: string, help: string): string =>
    family(
      name,
      'counter',
      help,
      [...totals].filter(([series]) => series.startsWith(`${name}{`)),
    );
  const gauge = (name: string, help: string, value: number): string =>
    family(name, 'gauge', help, [[name, value]]);
  const gauges = (name: string, help: string, label: string, values: [string, number][]): string =>
    family(
      name,
      'gauge',
      help,
      values.map(([each, value]) => [labelled(name, { [label]: each }), value]),
    );
  const histogram = (name: string, help: string): string => {
    let count = 0;
    const buckets = BUCKETS.map((bound) => total(bucketSeries(name, bound))).map(
      ([series, own]): Sample => [series, (count += own)],
    );
    return family(name, 'histogram', help, [
      ...buckets,
      total(`${name}_sum`),
      [`${name}_count`, count],
    ]);
  };
  const services = [...new Set(processes.map(({ service }) => service))];

  return [
    counter('millrace_launches_total', 'Launches accepted.'),
    counter('millrace_retries_total', 'Attempts queued after a failed one.'),
    counter('millrace_executions_total', 'Executions ended.', 'state', [
      'completed',
      'failed',
      'stopped',
      'lost',
    ]),
    counterByType(TYPE_EXECUTIONS, 'Executions ended, by the type of their task.'),
    counterByType(TYPE_RUN_SECONDS, 'The time that their last attempts ran.'),
    histogram(
      'millrace_execution_duration_seconds',
      'From the start of the last attempt to its end.',
    ),
    histogram('millrace_queue_wait_seconds', 'From a launch to its first start.'),
    gauges(
      'millrace_queue_depth',
      'Executions that wait for a slot.',
      'platform',
      loads.map(({ name, queued }) => [name, queued]),
    ),
    gauge(
      'millrace_queue_age_seconds',
      'How long the oldest queued execution has waited.',
      vitals.queueAgeSeconds,
    ),
    gauges(
      'millrace_slots_used',
      'Slots in use.',
      'platform',
      loads.map(({ name, running }) => [name, running]),
    ),
    gauges(
      'millrace_slots_limit',
      'The concurrency limit.',
      'platform',
      settings.platforms.map(({ name, maxConcurrentTasks }) => [name, maxConcurrentTasks]),
    ),
    gauge(
      'millrace_outbox_messages',
      'Events not yet confirmed by the broker.',
      vitals.outboxMessages,
    ),
    gauge('millrace_outbox_lag_seconds', 'Age of the oldest such event.', vitals.outboxLagSeconds),
    gauge(
      'millrace_broker_connected',
      'Whether this gateway reaches the broker.',
      Number(broker.connected),
    ),
    deadLetters
      ? gauge(
          'millrace_dead_letters',
          'Dead letters of all groups.',
          deadLetters.reduce((sum, count) => sum + count, 0),
        )
      : '',
    gauge(
      'millrace_schedule_lateness_seconds',
      'Worst lateness of a firing in the last five minutes.',
      settings.schedulesEnabled ? vitals.scheduleLatenessSeconds : 0,
    ),
    counter('millrace_batch_items_total', 'Items of the batch steps that have ended.', 'kind', [
      'read',
      'written',
      'skipped',
    ]),
    gauges('millrace_batch_items_per_second', 'Rate of the batch steps that are running.', 'kind', [
      ['read', vitals.itemsReadPerSecond],
      ['written', vitals.itemsWrittenPerSecond],
    ]),
    gauges(
      'millrace_service_processes',
      'Processes with a recent heartbeat.',
      'service',
      services.map((name) => [
        name,
        processes.filter(({ service, alive }) => alive && service === name).length,
      ]),
    ),
  ].join('');
}

function family(name: string, type: string, help: string, samples: Sample[]): string {
  return [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples.map((sample) => sample.join(' ')),
    '',
  ].join('\n');
}
