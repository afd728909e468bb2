import { randomUUID } from 'node:crypto';
import type { PoolClient } from 'pg';
import type { AppContext, BuiltInApp } from '../app.js';
import { toText } from '../expression/values.js';
import { type Message, MESSAGE_ID, stableId } from '../message.js';
import { bindNames, dataSource, type Row, run } from '../postgres.js';
import { poller } from './poller.js';

/** Keeps a statement well below PostgreSQL's 65,535 parameters. */
const ROWS_AT_ONCE = 1000;
const POLL = 'poll';

export const jdbcSource: BuiltInApp = (options) => {
  const connect = dataSource(options);
  const written = options.text('query').trim().replace(/;$/, '');
  const maxRows = options.number('max-rows', 0, 2 ** 31 - 1);
  const query = maxRows ? `SELECT * FROM (${written}\n) polled LIMIT ${maxRows}` : written;
  const update = options.optional('update');
  const split = options.flag('split');
  const keepPolling = poller(options);

  return async (context) => {
    const { memory, stopping } = context;
    // Renewed only after a commit, so that rows which are read again after a crash keep their ids.
    let pollId = (await memory.recall()).get(POLL);
    const renew = async (): Promise<void> => {
      pollId = randomUUID();
      await memory.remember(new Map([[POLL, pollId]]));
    };
    if (!pollId) await renew();
    const pool = await connect();

    const poll = async (): Promise<void> => {
      const client = await pool.connect();
      try {
        await run(client, 'BEGIN');
        const rows = await run(client, query);
        if (update) await inParts(rows, (part) => markSeen(client, update, part));
        const payloads = split || rows.length === 0 ? rows : [rows];
        await inParts(messagesOf(payloads, context, pollId), context.emit);
        await run(client, 'COMMIT');
        if (rows.length > 0) await renew();
      } catch (error) {
        client.release(true);
        throw error;
      }
      client.release();
    };
    return { work: keepPolling(stopping, poll), close: () => pool.end() };
  };
};

async function inParts<T>(all: T[], work: (part: T[]) => Promise<unknown>): Promise<void> {
  for (let at = 0; at < all.length; at += ROWS_AT_ONCE)
    await work(all.slice(at, at + ROWS_AT_ONCE));
}

function markSeen(client: PoolClient, update: string, rows: Row[]): Promise<unknown> {
  const columnOf = (name: string): unknown[] => {
    const column = Object.keys(rows[0] ?? {}).find(
      (key) => key.toLowerCase() === name.toLowerCase(),
    );
    if (column === undefined)
      throw new Error(`The update names :${name}, which the query does not select.`);
    return rows.map((row) => row[column]);
  };
  return run(client, ...bindNames(update, columnOf));
}

function messagesOf(payloads: unknown[], { name }: AppContext, pollId?: string): Message[] {
  const occurrences = new Map<string, number>();
  return payloads.map((value) => {
    const payload = toText(value);
    const occurrence = (occurrences.get(payload) ?? 0) + 1;
    occurrences.set(payload, occurrence);
    return { payload, headers: { [MESSAGE_ID]: stableId(name, pollId, payload, occurrence) } };
  });
}
