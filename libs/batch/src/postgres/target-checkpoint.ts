import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import pg from 'pg';
import { runScript, ScriptError } from './copy.js';
import { createTable, findTable, tableSql } from './tables.js';

const SAVE = 'millrace_save';
const COLUMNS = 'lineage uuid PRIMARY KEY, epoch bigint NOT NULL, turn bigint, checkpoint text';

/**
 * A step's checkpoint, kept in the database that it writes to. The epoch is the id of the step
 * execution that owns it, which every successor raises.
 */
export class TargetCheckpoint {
  private turn = 0;

  private constructor(
    private readonly client: pg.Client,
    private readonly table: string,
    private readonly lineage: string,
    private readonly epoch: number,
    /** What the last commit of any predecessor stored. */
    readonly found: string | null,
  ) {}

  static async claim(
    client: pg.Client,
    name: string,
    lineage: string,
    epoch: number,
  ): Promise<TargetCheckpoint> {
    const table = (await findTable(client, name))?.sql ?? (await create(client, name));
    // A predecessor frozen in the middle of a COPY is not idle, so no timeout would free its locks.
    await client.query(
      `SELECT set_config('application_name', $1 || ' ' || $2::bigint, false),
         (SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usename = current_user
          AND substring(application_name FROM '^' || $1 || ' ([0-9]+)$')::bigint < $2)`,
      [`millrace ${lineage}`, epoch],
    );
    const { rows } = await client.query<{ checkpoint: string | null }>(
      `INSERT INTO ${table} AS c (lineage, epoch) VALUES ($1, $2)
       ON CONFLICT (lineage) DO UPDATE SET epoch = $2, turn = NULL WHERE c.epoch < $2
       RETURNING checkpoint`,
      [lineage, epoch],
    );
    if (!rows[0]) throw superseded();
    // Dividing by zero undoes the transaction without a word from this process.
    await client.query(`PREPARE ${SAVE}(text, bigint, boolean) AS WITH owned AS (
        UPDATE ${table} SET checkpoint = $1, turn = $2
        WHERE lineage = ${pg.escapeLiteral(lineage)} AND epoch = ${epoch}
          AND (turn = $2 - 1 OR NOT $3) RETURNING 1)
      SELECT 1 / count(*) FROM owned`);
    return new TargetCheckpoint(client, table, lineage, epoch, rows[0].checkpoint);
  }

  /**
   * Commits statements together with a checkpoint, unless a successor has taken over. A `queued`
   * call commits only if the call before it does.
   */
  async commit(
    checkpoint: string,
    queued: boolean,
    statements: string[],
    data?: Buffer,
  ): Promise<void> {
    const text = `E'${checkpoint.replace(/['\\]/g, '$&$&')}'`;
    const save = `EXECUTE ${SAVE}(${text}, ${++this.turn}, ${queued})`;
    try {
      await runScript(this.client, [save, ...statements], data);
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      throw error.statement === 0 && errorCode(error.cause) === '22012'
        ? superseded()
        : error.cause;
    }
  }

  async remove(): Promise<void> {
    const { client, table, lineage, epoch } = this;
    await client.query(`DELETE FROM ${table} WHERE lineage = $1 AND epoch = $2`, [lineage, epoch]);
  }
}

async function create(client: pg.Client, name: string): Promise<string> {
  const table = tableSql(name, true);
  await createTable(client, table, COLUMNS).catch((cause: unknown) => {
    throw new MillraceError('CHECKPOINT_TABLE', {
      kind: 'forbidden',
      message: `Cannot create the table for checkpoints in the target database: ${describeError(cause)}.`,
      remedy: `Have its owner run CREATE TABLE ${table} (${COLUMNS}) and grant ALL on it to ${client.user}.`,
    });
  });
  return table;
}

function superseded(): MillraceError {
  return new MillraceError('JOB_EXECUTION_SUPERSEDED', {
    kind: 'conflict',
    message: 'A restart has taken over this step, so this process may write no more.',
  });
}
