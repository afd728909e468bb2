import { type Queryable, rowsOf } from '../queries.js';

export interface Takeover {
  takenAt: Date;
  /** What was added to each id of the schema target `boot3`. It is above every id that SCDF gave. */
  boot3Offset: number;
}

export async function findTakeover(db: Queryable): Promise<Takeover | undefined> {
  const [found] = await rowsOf<Takeover>(
    db,
    'SELECT taken_at AS "takenAt", boot3_offset AS "boot3Offset" FROM millrace.takeover',
  );
  return found;
}

export async function recordTakeover(tx: Queryable, boot3Offset: number): Promise<void> {
  await tx.query('INSERT INTO millrace.takeover (boot3_offset) VALUES ($1)', [boot3Offset]);
}
