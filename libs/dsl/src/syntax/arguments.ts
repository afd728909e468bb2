import type { TokenReader } from './token-reader.js';

/** Reads any number of `--name=value`. When a name repeats, the last value wins. */
export function readArguments(reader: TokenReader): Record<string, string> {
  const entries: [string, string][] = [];
  while (reader.accept('--')) {
    const name = readName(reader);
    expectTouching(reader, '=', '"=" and a value', 102, 'No blank may come before "=".');
    entries.push([name, readValue(reader)]);
  }
  // Unlike assignment, this makes `__proto__` an ordinary key.
  return Object.fromEntries(entries);
}

function readName(reader: TokenReader): string {
  const wanted = "an argument's name";
  const besideDot = "No blank may touch a dot in an argument's name.";
  let name = expectTouching(reader, 'identifier', wanted, 101, 'No blank may follow "--".');
  while (reader.sees('.')) {
    name += expectTouching(reader, '.', wanted, 145, besideDot);
    name += expectTouching(reader, 'identifier', wanted, 145, besideDot);
  }
  return name;
}

function expectTouching(
  reader: TokenReader,
  kind: string,
  wanted: string,
  blankCode: number,
  blankExplanation: string,
): string {
  const afterBlank = reader.gap() !== '';
  const token = reader.expect(kind, wanted);
  if (afterBlank) throw reader.error(blankCode, token.start, blankExplanation);
  return token.value;
}

function readValue(reader: TokenReader): string {
  const token = reader.take('a value');
  if (token.kind === 'value' || token.kind === 'string') return token.value;
  if (token.kind === 'identifier') {
    throw reader.error(103, token.start, 'No blank may come between "=" and an unquoted value.');
  }
  const explanation = `Expected a value but found ${reader.show(token)}; an empty value is written ''.`;
  throw reader.error(105, token.start, explanation);
}
