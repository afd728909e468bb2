import { Group, Pagination, Table, Text, VisuallyHidden } from '@mantine/core';
import type { Page } from '@millrace/client';
import type { ReactNode } from 'react';
import { useData } from '../server/data.js';
import { Loaded } from './notes.js';
import { useUrlValue } from './url-state.js';

const PAGE_SIZE = 25;

export interface ListProps<Row> {
  /** By heading. */
  columns: Record<string, (row: Row) => ReactNode>;
  actions?: (row: Row) => ReactNode;
  /** Keeps an open dialog with its row when the list changes under it. */
  keyOf: (row: Row) => string | number;
  empty?: ReactNode;
}

export function List<Row>({
  rows,
  columns,
  actions,
  keyOf,
  empty,
}: ListProps<Row> & { rows: Row[] }): ReactNode {
  if (rows.length === 0) return empty;
  const entries = Object.entries(columns);
  return (
    <div className="scrolls">
      <Table className="list" horizontalSpacing="md" verticalSpacing={8} highlightOnHover>
        <Table.Thead>
          <Table.Tr>
            {entries.map(([heading]) => (
              <Table.Th key={heading}>{heading}</Table.Th>
            ))}
            {actions && (
              <Table.Th pos="relative">
                <VisuallyHidden>Actions</VisuallyHidden>
              </Table.Th>
            )}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row) => (
            <Table.Tr key={keyOf(row)}>
              {entries.map(([heading, cell]) => (
                <Table.Td key={heading}>{cell(row)}</Table.Td>
              ))}
              {actions && (
                <Table.Td py={4}>
                  <Group gap={6} justify="flex-end" wrap="nowrap">
                    {actions(row)}
                  </Group>
                </Table.Td>
              )}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}

function usePage(): [number, (page: number) => void] {
  const [text = '', setText] = useUrlValue('page');
  return [
    /^[1-9]\d{0,7}$/.test(text) ? Number(text) - 1 : 0,
    (page) => setText(page > 0 ? String(page + 1) : null),
  ];
}

function Pager({ total }: { total: number }): ReactNode {
  const [page, setPage] = usePage();
  if (total <= PAGE_SIZE && page === 0) return null;
  return (
    <Group justify="space-between" px="md" py="xs">
      <Text size="sm" c="dimmed">
        {total.toLocaleString()} in all
      </Text>
      <Pagination
        size="sm"
        total={Math.max(Math.ceil(total / PAGE_SIZE), 1)}
        value={page + 1}
        onChange={(number) => setPage(number - 1)}
        getControlProps={(control) => ({ 'aria-label': `${control} page` })}
      />
    </Group>
  );
}

/** A list that the server divides into pages. `name` identifies what is read, filters included. */
export function PagedList<Row>({
  name,
  read,
  ...list
}: ListProps<Row> & {
  name: unknown[];
  read(page: { page: number; size: number }): Promise<Page<Row>>;
}): ReactNode {
  const [page] = usePage();
  const found = useData([...name, page], () => read({ page, size: PAGE_SIZE }));
  return (
    <Loaded from={found}>
      {({ items, total }) => (
        <>
          <List rows={items} {...list} />
          <Pager total={total} />
        </>
      )}
    </Loaded>
  );
}

/** A list that is read whole, and shown a page at a time. */
export function LongList<Row>({ rows, ...list }: ListProps<Row> & { rows: Row[] }): ReactNode {
  const [page] = usePage();
  return (
    <>
      <List rows={rows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)} {...list} />
      <Pager total={rows.length} />
    </>
  );
}

export function Mono({ children }: { children: ReactNode }): ReactNode {
  return <span className="mono">{children}</span>;
}

/** Long text in a cell: its first lines, and all of it on hovering. */
export function Brief({
  text,
  mono,
}: {
  text: string | null | undefined;
  mono?: boolean;
}): ReactNode {
  return (
    text && (
      <Text
        size={mono ? 'xs' : 'sm'}
        ff={mono ? 'monospace' : undefined}
        lineClamp={2}
        miw={200}
        title={text}
        style={{ overflowWrap: 'anywhere' }}
      >
        {text}
      </Text>
    )
  );
}

export function Pairs({
  of,
  empty,
}: {
  of: Record<string, unknown>;
  empty?: ReactNode;
}): ReactNode {
  return (
    <List
      rows={Object.entries(of)}
      keyOf={([key]) => key}
      empty={empty}
      columns={{
        Key: ([key]) => <Mono>{key}</Mono>,
        Value: ([, value]) => (
          <Mono>{typeof value === 'string' ? value : JSON.stringify(value)}</Mono>
        ),
      }}
    />
  );
}
