import { quote, spellValue } from '../syntax/values.js';
import type { NamedDestination, StreamDefinition } from './definition.js';

/** Prints a definition so that it parses back the same. `mapValue` can mask secrets. */
export function printStream(
  { source, sink, apps }: Pick<StreamDefinition, 'source' | 'sink' | 'apps'>,
  mapValue: (key: string, value: string) => string = (_key, value) => value,
): string {
  const options = (args: Record<string, string>): string =>
    Object.entries(args)
      .map(([key, value]) => ` --${key}=${spell(mapValue(key, value))}`)
      .join('');
  const destination = (named: NamedDestination | null): string[] =>
    named ? [`:${named.name}${options(named.args)}`] : [];
  const pipeline = apps
    .map(({ label, name, args }) => (label === null ? '' : `${label}: `) + name + options(args))
    .join(apps[0]?.type === 'app' ? ' || ' : ' | ');
  const isBridge = source && sink && pipeline === 'bridge';
  return [...destination(source), ...(isBridge ? [] : [pipeline]), ...destination(sink)].join(
    ' > ',
  );
}

function spell(value: string): string {
  return spellValue(value, value.includes('*') ? quote(value) : value);
}
