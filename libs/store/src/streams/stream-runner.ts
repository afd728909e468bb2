import { prepared, type Queryable } from '../queries.js';

// "mill" and "strm": two keys, because `pg_locks` shows those as they were given.
const [CLASS, AT_WORK] = [0x6d696c6c, 0x7374726d];
const LEAD = AT_WORK + 1;

/** SQL that is true while some runner's session vouches for the recorded states. */
export const RUNNER_AT_WORK = `EXISTS (
  SELECT FROM pg_locks
  WHERE locktype = 'advisory' AND granted AND classid = ${CLASS} AND objid = ${AT_WORK} AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`;

const tryLead = prepared<{ leads: boolean; leader: string | null }>(`
  WITH attempt AS (SELECT pg_try_advisory_lock(${CLASS}, ${LEAD}) AS leads),
  noted AS (
    INSERT INTO millrace.stream_runner (id) SELECT $1 FROM attempt WHERE leads
    ON CONFLICT (only_row) DO UPDATE SET id = excluded.id
  )
  SELECT leads, (SELECT id FROM millrace.stream_runner) AS leader FROM attempt`);

/**
 * Makes this session's runner the one that runs the streams, until the session ends. It is
 * `waiting` while only a session of its own, which the server has yet to drop, is in the way.
 */
export async function tryLeadStreams(
  session: Queryable,
  runnerId: string,
): Promise<'leading' | 'waiting' | 'standing-by'> {
  const [result] = await tryLead(session, runnerId);
  return result?.leads ? 'leading' : result?.leader === runnerId ? 'waiting' : 'standing-by';
}

const vouch = prepared(`SELECT pg_advisory_lock(${CLASS}, ${AT_WORK})`);

/** For the leader, once it has put right what the runner before it had recorded. */
export async function vouchForStreams(session: Queryable): Promise<void> {
  await vouch(session);
}

const atWork = prepared<{ atWork: boolean }>(`SELECT ${RUNNER_AT_WORK} AS "atWork"`);

export async function isRunnerAtWork(db: Queryable): Promise<boolean> {
  return (await atWork(db))[0]?.atWork === true;
}
