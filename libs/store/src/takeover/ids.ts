import { type Queryable, rowsOf } from '../queries.js';
import type { SchemaTarget } from './layout.js';

const BATCH = '^(boot[34]_|native_)?batch_';

/** Each kind of id: SCDF's table and sequence, and a pattern for Millrace's sequences of that kind. */
const KINDS = [
  { table: 'task_execution', id: 'task_execution_id', sequence: 'task_seq', ours: '^task_seq$' },
  {
    table: 'batch_job_instance',
    id: 'job_instance_id',
    sequence: 'batch_job_seq',
    ours: `${BATCH}job(_instance)?_seq$`,
  },
  {
    table: 'batch_job_execution',
    id: 'job_execution_id',
    sequence: 'batch_job_execution_seq',
    ours: `${BATCH}job_execution_seq$`,
  },
  {
    table: 'batch_step_execution',
    id: 'step_execution_id',
    sequence: 'batch_step_execution_seq',
    ours: `${BATCH}step_execution_seq$`,
  },
];

export interface Numbering {
  /** A round number above every id of both targets, so that 7 becomes 1007. Zero if none needs it. */
  boot3Offset: number;
  /** For each kind, the highest id in use once the offset is added. */
  highest: number[];
}

export async function planNumbering(db: Queryable, targets: SchemaTarget[]): Promise<Numbering> {
  const used = { boot2: KINDS.map(() => 0), boot3: KINDS.map(() => 0) };
  for (const { generation, prefix } of targets) {
    // The sequence counts too, so that the id of a deleted row is not given again.
    const queries = KINDS.map(
      ({ table, id, sequence }) => `(
        SELECT greatest(0, max(${id}), pg_sequence_last_value('public.${prefix}${sequence}'))
        FROM public.${prefix}${table})`,
    );
    const [row] = await rowsOf<{ ids: number[] }>(
      db,
      `SELECT json_build_array(${queries.join()}) AS ids`,
    );
    used[generation] = row?.ids ?? [];
  }
  const digits = String(Math.max(999, ...used.boot2, ...used.boot3)).length;
  const boot3Offset = used.boot3.some(Boolean) ? 10 ** digits : 0;
  const highest = used.boot2.map((id, kind) => Math.max(id, boot3Offset + (used.boot3[kind] ?? 0)));
  return { boot3Offset, highest };
}

/** Moves Millrace's sequences past the old ids. Each keeps the remainder that sets it apart. */
export async function continueNumbering(tx: Queryable, { highest }: Numbering): Promise<void> {
  for (const [kind, { ours }] of KINDS.entries()) {
    await tx.query(
      `SELECT setval(seqrelid, seqstart + ($2::bigint + seqincrement - 1) / seqincrement * seqincrement, false)
       FROM pg_sequence JOIN pg_class ON oid = seqrelid
       WHERE relnamespace = 'public'::regnamespace AND relname ~ $1`,
      [ours, highest[kind]],
    );
  }
}
