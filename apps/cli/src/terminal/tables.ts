import Table from 'cli-table3';

export type Cell = string | number | boolean | null | undefined;

const WIDEST_CELL = 100;

/** Users' text stays text: a control character in it must not steer the terminal. */
export function printable(cell: Cell): string {
  return String(cell ?? '').replace(/[^\P{Cc}\n]/gu, (control) =>
    JSON.stringify(control)
      .slice(1, -1)
      .replace(/^[^\\]$/, '?'),
  );
}

function draw(head: string[], rows: Cell[][]): string {
  const table = new Table({
    head,
    style: { head: process.stdout.isTTY ? ['bold'] : [], border: [], compact: true },
  });
  const folded = new RegExp(`.{${WIDEST_CELL}}(?=.)`, 'gu');
  for (const row of rows) table.push(row.map((cell) => printable(cell).replace(folded, '$&\n')));
  return table.toString();
}

/** A row for each item, and a column for each heading. */
export function table<Item>(items: Item[], columns: Record<string, (item: Item) => Cell>): string {
  return draw(
    Object.keys(columns),
    items.map((item) => Object.values(columns).map((cell) => cell(item))),
  );
}

/** A row for each fact that has a value. */
export function facts(rows: Record<string, Cell>): string {
  return draw(
    [],
    Object.entries(rows).filter(([, value]) => value != null && value !== ''),
  );
}

export function lines(
  record: Record<string, Cell> | null,
  note: (key: string) => string = () => '',
): string {
  return Object.entries(record ?? {})
    .map(([key, value]) => `${key} = ${value}${note(key)}`)
    .join('\n');
}

/** In this machine's time zone. */
export function localTime(iso: string | null): string {
  if (!iso) return '';
  const at = new Date(iso);
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 19)
    .replace('T', ' ');
}

export function pageNote({ items, total }: { items: unknown[]; total: number }): string {
  return items.length < total
    ? `\nShowing ${items.length} of ${total}. See more with --page or --size.`
    : '';
}
