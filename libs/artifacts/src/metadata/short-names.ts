import { MillraceError, type AppOption } from '@millrace/contracts';

type Named = Pick<AppOption, 'id' | 'name'>;

/** The full id for the key of an app property: `format` becomes `timestamp.format`. */
export function expandShortName(
  key: string,
  { visible, all }: { visible: readonly Named[]; all: readonly Named[] },
): string {
  const wanted = relaxed(key);
  const ids = visible.filter(({ name }) => relaxed(name) === wanted).map(({ id }) => id);
  const [first, second] = ids;
  if (first === undefined || all.some(({ id }) => id === key)) return key;
  if (second === undefined) return first;
  throw new MillraceError('AMBIGUOUS_PROPERTY', {
    kind: 'invalid',
    message: `Ambiguous short form property "${key}": it could mean ${ids.join(' or ')}.`,
    remedy: 'Write the full name.',
  });
}

function relaxed(name: string): string {
  return name.replace(/[-_.]/g, '').toLowerCase();
}
