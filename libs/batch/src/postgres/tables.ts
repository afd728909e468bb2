import { errorCode } from '@millrace/contracts';
import pg from 'pg';
import { invalid } from '../errors.js';
import { placesOf } from '../names.js';

export interface TableColumn {
  name: string;
  /** The built-in name, such as `int4`; for a domain, that of its base type. */
  type: string;
  isArray: boolean;
  notNull: boolean;
}

export interface Table {
  /** Quoted, as is `sql`, which has the schema too. */
  schemaSql: string;
  sql: string;
  columns: TableColumn[];
}

/** `table` or `schema.table`, as it is spelled or else as SQL would read it. */
export async function findTable(client: pg.Client, name: string): Promise<Table | undefined> {
  const { rows } = await client.query<Table>(
    `SELECT relnamespace::regnamespace::text AS "schemaSql",
       format('%s.%I', relnamespace::regnamespace, relname) AS sql,
       (SELECT coalesce(json_agg(json_build_object('name', attname, 'type', base.typname,
          'isArray', base.typcategory = 'A', 'notNull', attnotnull) ORDER BY attnum), '[]')
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        JOIN pg_type base ON base.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
     FROM pg_class c WHERE oid = coalesce(to_regclass($1), to_regclass($2))`,
    [tableSql(name, false), tableSql(name, true)],
  );
  return rows[0];
}

export async function getTable(client: pg.Client, name: string, remedy?: string): Promise<Table> {
  const table = await findTable(client, name);
  if (table) return table;
  throw invalid('NO_SUCH_TABLE', `Database "${client.database}" has no table "${name}".`, remedy);
}

/** Quotes each part of a table's name, so that it can only ever be a name. */
export function tableSql(name: string, foldCase: boolean): string {
  const part = '("(?:[^"]|"")+"|[^.]+)';
  const parts = new RegExp(`^(?:${part}\\.)?${part}$`).exec(name)?.slice(1);
  if (!parts) throw invalid('INVALID_JOB', `"${name}" is not a table's name, or schema.table.`);
  return parts
    .filter(Boolean)
    .map((text) =>
      /^"([^"]|"")+"$/.test(text)
        ? text
        : pg.escapeIdentifier(foldCase ? text.toLowerCase() : text),
    )
    .join('.');
}

/** Creates a table unless it exists, even if others are doing the same at this moment. */
export async function createTable(client: pg.Client, sql: string, columns: string): Promise<void> {
  await client.query(`CREATE TABLE IF NOT EXISTS ${sql} (${columns})`).catch((error: unknown) => {
    if (!['23505', '42P07', '42710'].includes(errorCode(error) ?? '')) throw error;
  });
}

export function findColumn(table: Table, name: string): TableColumn | undefined {
  const [place = -1, another] = placesOf(
    name,
    table.columns.map((column) => column.name),
  );
  return another === undefined ? table.columns[place] : undefined;
}

export function columnNames(table: Table): string {
  return table.columns.map(({ name }) => name).join(', ');
}
