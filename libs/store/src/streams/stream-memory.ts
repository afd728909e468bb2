import { prepared, type Queryable } from '../queries.js';

const select = prepared<{ key: string; value: string }>(
  'SELECT key, value FROM millrace.stream_memory WHERE stream = $1 AND label = $2',
);
const upsert = prepared(`
  INSERT INTO millrace.stream_memory
  SELECT name, $2, unnest($3::text[]), unnest($4::text[]) FROM millrace.stream WHERE name = $1
  ON CONFLICT (stream, label, key) DO UPDATE SET value = excluded.value`);
const remove = prepared(
  'DELETE FROM millrace.stream_memory WHERE stream = $1 AND label = $2 AND key = ANY($3)',
);

/** What one app of a stream remembers across restarts and deployments, until the stream is destroyed. */
export class StreamMemory {
  constructor(
    private readonly db: Queryable,
    private readonly stream: string,
    private readonly label: string,
  ) {}

  async recall(): Promise<Map<string, string>> {
    const rows = await select(this.db, this.stream, this.label);
    return new Map(rows.map(({ key, value }) => [key, value]));
  }

  async remember(entries: Map<string, string>): Promise<void> {
    await upsert(this.db, this.stream, this.label, [...entries.keys()], [...entries.values()]);
  }

  async forget(keys: string[]): Promise<void> {
    await remove(this.db, this.stream, this.label, keys);
  }
}
