import { setFlagsFromString } from 'node:v8';

// Built-in apps share the server's thread. With this, V8 hands a match that backtracks without
// end to its linear engine.
setFlagsFromString('--enable-experimental-regexp-engine-on-excessive-backtracks');

/** Escapes that JavaScript would read as plain letters, and classes that it would split. */
const JAVA_ONLY = /\\[AEGHQRVXZaehpPz]|&&/;

/** A Java regular expression. Throws a SyntaxError for one that JavaScript would read otherwise. */
export function compilePattern(written: string, use: 'whole' | 'first' | 'all'): RegExp {
  const [, flags = '', source = ''] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(written) ?? [];
  const foreign = JAVA_ONLY.exec(source.replaceAll('\\\\', ''));
  if (foreign) throw new SyntaxError(`${foreign[0]} is not supported in a regular expression`);
  const pattern = new RegExp(source, use === 'all' ? `${flags}g` : flags);
  return use === 'whole' ? new RegExp(`^(?:${source})$`, flags) : pattern;
}
