import { prepared, type Queryable } from '../queries.js';

const add = prepared(`
  INSERT INTO millrace.metric_total AS m SELECT * FROM unnest($1::text[], $2::float8[]) ORDER BY 1
  ON CONFLICT (series) DO UPDATE SET total = m.total + excluded.total`);

export async function addToTotals(db: Queryable, increments: Map<string, number>): Promise<void> {
  await add(db, [...increments.keys()], [...increments.values()]);
}

const totals = prepared<{ series: string; total: number }>('SELECT * FROM millrace.metric_total');

export async function readTotals(db: Queryable): Promise<Map<string, number>> {
  return new Map((await totals(db)).map(({ series, total }) => [series, total]));
}

export interface Vitals {
  outboxMessages: number;
  outboxLagSeconds: number;
  /** Of the execution that has waited longest for a slot or a lock. */
  queueAgeSeconds: number;
  /** The worst of the last five minutes, counting what is due and has not fired. */
  scheduleLatenessSeconds: number;
  /** Averages of the running steps since they started, added up. */
  itemsReadPerSecond: number;
  itemsWrittenPerSecond: number;
}

const seconds = (interval: string): string =>
  `coalesce(extract(epoch FROM ${interval}), 0)::float8`;
const rate = (count: string): string => `
  (SELECT coalesce(sum(${count} / greatest(${seconds('now() - (start_time AT TIME ZONE zone)')}, 1)), 0)
   FROM millrace.step_execution WHERE status = 'STARTED')`;

const vitals = prepared<Vitals>(`
  SELECT (SELECT count(*) FROM millrace.outbox) AS "outboxMessages",
    ${seconds('now() - (SELECT created_at FROM millrace.outbox ORDER BY id LIMIT 1)')} AS "outboxLagSeconds",
    ${seconds(`now() - (SELECT min(coalesce(not_before, created_at)) FROM millrace.execution
      WHERE state = 'queued' AND (not_before IS NULL OR not_before <= now()))`)} AS "queueAgeSeconds",
    ${seconds(`greatest(
      now() - (SELECT min(next_at) FROM millrace.schedule WHERE next_at <= now()),
      (SELECT max(created_at - logical_time) FROM millrace.firing
       WHERE created_at > now() - interval '5 minutes' AND cause NOT IN ('backfill', 'manual')))`)} AS "scheduleLatenessSeconds",
    ${rate('read_count')} AS "itemsReadPerSecond",
    ${rate('write_count')} AS "itemsWrittenPerSecond"`);

export async function readVitals(db: Queryable): Promise<Vitals> {
  return (await vitals(db))[0] as Vitals;
}
