import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/** The fenced examples of a page, also those that are indented in a list. */
export function examplesOf(page: string): { language: string; code: string }[] {
  const fences = readFileSync(page, 'utf8').matchAll(/^( *)```(\w*)\n([^]*?)^\1```/gm);
  return [...fences].map(([, indent, language, code]) => ({
    language,
    code: code.replace(new RegExp(`^${indent}`, 'gm'), ''),
  }));
}

/** The one example of a page that has these words in it. */
export function exampleWith(page: string, words: string): string {
  const found = examplesOf(page).filter(({ code }) => code.includes(words));
  if (found.length === 1) return found[0].code;
  throw new Error(`${found.length} examples of ${page} have the words "${words}". One must.`);
}

/** Puts the reader's own paths, hosts and ids in place of an example's. */
export function adapt(code: string, replacements: Record<string, string | number>): string {
  return Object.entries(replacements).reduce((text, [theirs, ours]) => {
    if (!text.includes(theirs)) throw new Error(`The example no longer has "${theirs}":\n${text}`);
    return text.replaceAll(theirs, () => String(ours));
  }, code);
}
