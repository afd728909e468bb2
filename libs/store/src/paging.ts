import { MillraceError, type Page, type PageRequest } from '@millrace/contracts';
import {
  type FindOperator,
  type FindOptionsOrder,
  type FindOptionsWhere,
  ILike,
  type ObjectLiteral,
  type Repository,
} from 'typeorm';

/** Maps the requested sort fields, in any case and with or without underscores, to our own. */
export function sortedBy(
  { sort }: Pick<PageRequest, 'sort'>,
  sortable: Record<string, string>,
): [string, 'ASC' | 'DESC'][] {
  const plain = (field: string): string => field.replaceAll('_', '').toLowerCase();
  return sort.map(({ field, descending }) => {
    const match = Object.entries(sortable).find(([name]) => plain(name) === plain(field));
    if (match) return [match[1], descending ? 'DESC' : 'ASC'];
    throw new MillraceError('INVALID_SORT', {
      kind: 'invalid',
      message: `Cannot sort by "${field}".`,
      remedy: `Sort by one of ${Object.keys(sortable).join(', ')}.`,
    });
  });
}

/** Conditions that are undefined do not apply. `tiebreak` makes the order of pages stable. */
export async function findPage<Entity extends ObjectLiteral>(
  repository: Repository<Entity>,
  request: PageRequest,
  query: { where: FindOptionsWhere<Entity>; sortable: Record<string, string>; tiebreak: string[] },
): Promise<Page<Entity>> {
  const order: Record<string, string> = Object.fromEntries(sortedBy(request, query.sortable));
  for (const field of query.tiebreak) order[field] ??= 'ASC';
  const conditions = Object.entries(query.where).filter(([, value]) => value !== undefined);
  const [items, total] = await repository.findAndCount({
    where: Object.fromEntries(conditions) as FindOptionsWhere<Entity>,
    order: order as FindOptionsOrder<Entity>,
    skip: request.page * request.size,
    take: request.size,
  });
  return { items, total };
}

/** Matches the text anywhere, in any case. Its `%` and `_` are no wildcards. */
export function containing(text: string | undefined): FindOperator<string> | undefined {
  return text ? ILike(`%${text.replace(/[\\%_]/g, '\\$&')}%`) : undefined;
}
