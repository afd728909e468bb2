import { MillraceError } from '@millrace/contracts';
import { batched } from '@millrace/service';
import type { BuiltInApp } from '../app.js';
import { invalidOption } from '../options.js';
import { dataSource, namedExpressions, run } from '../postgres.js';

const IDENTIFIER = String.raw`(?:[\p{L}_][\p{L}\d_$]*|"[^"]+")`;
const COLUMN = new RegExp(`^${IDENTIFIER}$`, 'u');
const TABLE = new RegExp(`^${IDENTIFIER}(?:\\.${IDENTIFIER})?$`, 'u');

export const jdbcSink: BuiltInApp = (options) => {
  const connect = dataSource(options);
  const table = options.parsed('table-name', "a table's name", (text) =>
    TABLE.test(text) ? text : null,
  );
  const columns = namedExpressions(options.list('columns'));
  const names = [...columns.keys()];
  if (names.length === 0 || !names.every((name) => COLUMN.test(name)))
    throw invalidOption(
      '--columns is not a list of columns.',
      'Write it as name,total:payload.price.',
    );
  const initialize = options.flag('initialize');

  return async () => {
    const pool = await connect();
    const insert = (rows: unknown[][]): Promise<Error | undefined> => {
      let count = 0;
      const places = rows.map((row) => `(${row.map(() => `$${++count}`).join()})`).join();
      return run(pool, `INSERT INTO ${table} (${names.join()}) VALUES ${places}`, rows.flat()).then(
        () => undefined,
        (error: Error) => error,
      );
    };
    // Rows that arrive together share a commit. If one of them is refused, the others still go in.
    const save = batched(async (rows: unknown[][]) => {
      const error = await insert(rows);
      if (!error || error instanceof MillraceError || rows.length === 1)
        return rows.map(() => error);
      const errors = [];
      for (const row of rows) errors.push(await insert([row]));
      return errors;
    });
    try {
      const definitions = names.map((name) => `${name} text`).join();
      if (initialize) await run(pool, `CREATE TABLE IF NOT EXISTS ${table} (${definitions})`);
      // A missing table or column fails the app, where it would otherwise fail every message.
      await run(
        pool,
        `EXPLAIN INSERT INTO ${table} (${names.join()}) VALUES (${names.map(() => 'DEFAULT').join()})`,
      );
    } catch (error) {
      await pool.end();
      throw error;
    }
    return {
      async handle(message) {
        const error = await save([...columns.values()].map((valueOf) => valueOf(message)));
        if (error) throw error;
        return [];
      },
      close: () => pool.end(),
    };
  };
};
