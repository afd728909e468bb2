import { isDeepStrictEqual } from 'node:util';
import {
  describeError,
  type ManifestChange,
  type ManifestNote,
  MillraceError,
} from '@millrace/contracts';
import { DslError } from '@millrace/dsl';
import { FieldError, reveal } from './hiding.js';
import type { Kind } from './kind.js';

type Item = { name: string };

/** One definition that is listed, stored or both. */
export interface Entry {
  kind: Kind;
  id: string;
  /** Its place in the manifest's list. */
  index?: number;
  /** As it is to be, or as it was if it is to go. */
  item: Item;
  stored?: Item;
  action: ManifestChange['action'] | 'none';
}

/** Collects mistakes, so that one run reports them all. */
export class Problems {
  readonly notes: ManifestNote[] = [];
  private readonly failed = new Set<object>();

  /** Resolves to whether the work succeeded. It is not tried on what has already failed. */
  async attempt(
    about: Pick<Entry, 'kind' | 'index' | 'id'>,
    work: () => unknown,
  ): Promise<boolean> {
    if (this.failed.has(about)) return false;
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
      const blamed = error instanceof DslError ? 'definition' : about.kind.blame[error.code];
      const field = error instanceof FieldError ? error.path : blamed ? [blamed] : [];
      this.notes.push(noteOn(about, describeError(error), field));
      this.failed.add(about);
      return false;
    }
  }
}

export function noteOn(
  { kind, index, id }: Pick<Entry, 'kind' | 'index' | 'id'>,
  message: string,
  field: ManifestNote['path'] = [],
): ManifestNote {
  return {
    path: index === undefined ? [] : [kind.name, index, ...field],
    message: `${kind.name.slice(0, -1)} ${id}: ${message}`,
  };
}

/** Sets the listed items of a kind against the stored ones. */
export async function compare(
  kind: Kind,
  listed: Item[],
  prune: boolean,
  problems: Problems,
): Promise<Entry[]> {
  const identify = (item: Item): string => kind.identify?.(item) ?? item.name;
  const all = new Map((await kind.read()).map((item) => [identify(item), item]));
  const seen = new Set<string>();
  const entries: Entry[] = [];
  for (const [index, given] of listed.entries()) {
    await problems.attempt({ kind, index, id: given.name }, () => {
      const id = identify(given);
      if (seen.has(id)) throw new FieldError([], 'It is listed twice.', 'Remove one of them.');
      seen.add(id);
      const stored = all.get(id);
      const revealed = reveal(given, stored && kind.show(stored), stored);
      const item = kind.complete?.(revealed, stored, listed) ?? revealed;
      const action = !stored ? 'create' : isDeepStrictEqual(item, stored) ? 'none' : 'update';
      entries.push({ kind, id, index, item, stored, action });
    });
  }
  for (const [id, stored] of all) {
    if (!seen.has(id))
      entries.push({ kind, id, item: stored, stored, action: prune ? 'delete' : 'none' });
  }
  return entries;
}

export function changeOf({ kind, id, item, stored, action }: Entry): ManifestChange[] {
  if (action === 'none') return [];
  const before = stored ? kind.show(stored) : null;
  const after = action === 'delete' ? null : kind.show(item);
  return [{ action, kind: kind.name, name: id, before, after }];
}
