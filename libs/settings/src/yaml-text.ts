import type { SchemaOptions } from 'yaml';

/** Every scalar is the text that was written, apart from `null`. */
export const YAML_AS_WRITTEN = {
  schema: 'failsafe',
  customTags: ['null'],
  merge: true,
} satisfies SchemaOptions;

/** In YAML a bare carriage return ends a line too, which the parser does not know. */
export function withLineFeeds(yaml: string): string {
  return yaml.replace(/\r\n?/g, '\n');
}

/** YAML takes such a space for a letter, so that it would become a part of a key. */
export function pastedSpaceIn(
  yaml: string,
): { line: number; problem: string; remedy: string } | undefined {
  const line = yaml.split('\n').findIndex((text) => /^[ -]*(\w[\w.*-]*:)?\u00a0/.test(text)) + 1;
  if (line === 0) return undefined;
  return {
    line,
    problem: 'a no-break space, as text copied from a web page may',
    remedy: 'Type a plain space in its place.',
  };
}
