import { badSetting, byName, type Entry, lookUp, under } from './entry.js';
import { DATAFLOW } from './table.js';
import { read, text } from './values.js';

/** The login for a registry of images. */
export interface RegistryLogin {
  /** As image names write it, with any port. */
  host: string;
  username?: string;
  password?: string;
}

export function readRegistries(spring: Entry[]): RegistryLogin[] {
  const all = byName(under(spring, `${DATAFLOW}.container.registry-configurations`));
  return [...all.values()].map((entries) => {
    const host = read(entries, 'registry-host', text);
    if (!host) {
      throw badSetting(
        entries[0] as Entry,
        'belongs to a registry that has no host',
        'Set registry-host beside it.',
      );
    }
    const password = lookUp(entries, 'secret')?.value.toString();
    return { host, username: read(entries, 'user', text), password };
  });
}
