import type { AppVersion, ManifestChange, ManifestKind } from '@millrace/contracts';
import type { LaunchableDefinition, Queryable } from '@millrace/store';
import type { Principal, Role } from '../access/rules.js';

/** Everything there is, in one page. */
export const ALL = { page: 0, size: 2 ** 31, sort: [] };

/** The apps and tasks as they will be once the manifest is applied. */
export interface Future {
  apps: AppVersion[];
  tasks: Map<string, LaunchableDefinition>;
}

/** How one kind of definition is read, checked and changed. Items are in the manifest's form. */
export interface Kind<Item extends { name: string } = { name: string }> {
  name: ManifestKind;
  /** What the same change needs when it is made by its own route. */
  roles(action: ManifestChange['action'], item: Item): Role[];
  /** The field to point at for an error with each of these codes. */
  blame: Record<string, string>;
  /** Tells it from the others of its kind. Without this, its name does. */
  identify?(item: Item): string;
  read(): Promise<Item[]>;
  /** Fills in what a listed item leaves open, so that it equals the stored one if nothing changes. */
  complete?(item: Item, stored: Item | undefined, listed: Item[]): Item;
  /** As it is exported and shown: without secrets, and without what goes without saying. */
  show(item: Item): object;
  /** Writes it to the catalog, in a transaction that is then rolled back. */
  rehearse?(tx: Queryable, item: Item, stored: Item | undefined): Promise<void>;
  /** Throws unless it would work in that future. Resolves to warnings. */
  check?(item: Item, future: Future, who: Principal): Promise<string[]>;
  save(item: Item, stored: Item | undefined, who: Principal): Promise<void>;
  remove(item: Item, who: Principal): Promise<void>;
}

/** Leaves out the fields that are empty or have their default. */
export function briefly(item: object, defaults: Record<string, unknown> = {}): object {
  const isEmpty = (value: unknown): boolean =>
    value == null || value === '' || (typeof value === 'object' && Object.keys(value).length === 0);
  return Object.fromEntries(
    Object.entries(item).filter(([key, value]) => !isEmpty(value) && value !== defaults[key]),
  );
}
