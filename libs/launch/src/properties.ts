import {
  PLATFORM_NAME_PROPERTY,
  type PropertySource,
  type SourcedProperties,
} from '@millrace/contracts';
import { invalidLaunch } from './errors.js';

export interface Layer {
  source: PropertySource;
  properties: Record<string, string>;
}

const LAUNCH_KEY = /^(?:(?:app|deployer)\.[^.]+|version|scheduler)\../s;

export function checkPropertyKeys(properties: Record<string, string>): void {
  for (const key of Object.keys(properties)) {
    if (LAUNCH_KEY.test(key) || key === PLATFORM_NAME_PROPERTY) continue;
    throw invalidLaunch(
      `Only deployment property keys starting with 'app.', 'deployer.', 'scheduler.' or 'version.' allowed, followed by an app's name. Not '${key}'.`,
      'Write app.<app>.<key>, deployer.<app>.<key> or version.<app>.',
    );
  }
}

/**
 * The properties under `<prefix>.<target>.`, without that part. Where targets give the same key,
 * the later target wins.
 */
export function addressedTo(
  prefix: 'app' | 'deployer',
  targets: string[],
  properties: Record<string, string>,
): Record<string, string> {
  const entries = Object.entries(properties);
  return Object.fromEntries(
    targets.flatMap((target) => {
      const start = `${prefix}.${target}.`;
      return entries
        .filter(([key]) => key.startsWith(start))
        .map(([key, value]) => [key.slice(start.length), value]);
    }),
  );
}

/** The keys that are addressed to none of the targets. */
export function unaddressed(targets: string[], properties: Record<string, string>): string[] {
  const starts = targets.flatMap((target) => [
    `app.${target}.`,
    `deployer.${target}.`,
    `version.${target}.`,
  ]);
  return Object.keys(properties).filter(
    (key) =>
      /^(app|deployer|version)\./.test(key) && !starts.some((start) => `${key}.`.startsWith(start)),
  );
}

/** Later layers win. Keys with the same `identity` are one property, spelt as its winner spelt it. */
export function merge(
  layers: Layer[],
  identity: (key: string) => string = (key) => key,
): SourcedProperties {
  const merged = new Map<string, [string, SourcedProperties[string]]>();
  for (const { source, properties } of layers) {
    for (const [key, value] of Object.entries(properties))
      merged.set(identity(key), [key, { value, source }]);
  }
  return Object.fromEntries(merged.values());
}

/** Spring treats `javaOpts`, `java-opts` and `java_opts` as one name. */
export function relaxed(key: string): string {
  return key.replace(/[-_]/g, '').toLowerCase();
}

export function relaxedValue(properties: SourcedProperties, key: string): string | undefined {
  const wanted = relaxed(key);
  return Object.entries(properties).find(([name]) => relaxed(name) === wanted)?.[1].value;
}
