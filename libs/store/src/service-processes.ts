import { prepared, type Queryable } from './queries.js';

export const HEARTBEAT_MS = 10_000;

export interface ProcessFacts {
  id: string;
  host: string;
  pid: number;
  version: string;
}

export interface ServiceProcess extends ProcessFacts {
  service: string;
  startedAt: Date;
  seenAt: Date;
  /** False once it has missed three heartbeats. */
  alive: boolean;
}

const beat = prepared(`
  WITH forgotten AS (
    DELETE FROM millrace.service_process WHERE id <> $1 AND seen_at < now() - interval '1 hour'
  )
  INSERT INTO millrace.service_process (id, service, host, pid, version)
  SELECT $1, unnest($2::text[]), $3, $4, $5
  ON CONFLICT (id, service) DO UPDATE SET seen_at = now()`);

export async function recordHeartbeat(
  db: Queryable,
  { id, host, pid, version }: ProcessFacts,
  services: readonly string[],
): Promise<void> {
  await beat(db, id, services, host, pid, version);
}

const leave = prepared('DELETE FROM millrace.service_process WHERE id = $1');

export async function recordDeparture(db: Queryable, id: string): Promise<void> {
  await leave(db, id);
}

const list = prepared<ServiceProcess>(`
  SELECT id, service, host, pid, version, started_at AS "startedAt", seen_at AS "seenAt",
    seen_at > now() - interval '${3 * HEARTBEAT_MS} ms' AS alive
  FROM millrace.service_process ORDER BY service, started_at`);

/** The processes that run each service, and those that vanished within the last hour. */
export function listServiceProcesses(db: Queryable): Promise<ServiceProcess[]> {
  return list(db);
}
