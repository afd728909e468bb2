import { readArguments } from '../syntax/arguments.js';
import { parseError, quoted } from '../syntax/dsl-error.js';
import { TokenReader } from '../syntax/token-reader.js';
import type { Dialect, Token } from '../syntax/tokeniser.js';
import {
  appLabel,
  type NamedDestination,
  type StreamDefinition,
  streamLimits,
  wire,
  type WrittenApp,
} from './definition.js';

const streamDialect: Dialect = {
  blanks: /[ \t\r]+/y,
  identifier: /\w[\w$-]*/y,
  symbols: ['--', '||', '|', '>', ':', '.', '=', '*', '/', '#', '&', '<', ';', '@', '\n'],
  halfSymbols: new Map(),
  unexpectedCharacterCode: 115,
};

const STREAM_NAME = /^[\p{L}_$][\p{L}\p{M}\p{Nd}_$-]*$/u;
const DESTINATION_PARTS = ['identifier', '*', '/', '#'];
const DIVIDE = 'Divide the work among several streams, joined by named destinations.';

/** Parses and validates a stream definition, or throws a `DslError`. */
export function parseStream(name: string, text: string): StreamDefinition {
  if (text.length > streamLimits.textLength) {
    const explanation = `A definition may have at most ${streamLimits.textLength} characters.`;
    throw parseError(text, 200, streamLimits.textLength, explanation, DIVIDE);
  }
  // A file or a YAML block ends with a line break.
  const line = text.endsWith('\n') ? text.trimEnd() : text;
  return new StreamParser(new TokenReader(line, streamDialect)).stream(name);
}

class StreamParser {
  private readonly apps: { app: WrittenApp; start: number }[] = [];
  private readonly separators: Token[] = [];

  constructor(private readonly reader: TokenReader) {}

  stream(name: string): StreamDefinition {
    const inlineName = this.inlineName();
    const source = this.source();
    const sink = source && this.seesBridge() ? this.bridge() : this.appsAndSink(source !== null);

    // SCDF reports these three in this order.
    const leftover = this.reader.peek();
    if (leftover?.kind === '\n') {
      const remedy = 'Join the lines. In YAML, write ">" before them, and indent them alike.';
      throw this.reader.error(100, leftover.start, 'A stream is written on one line.', remedy);
    }
    if (leftover) {
      const explanation = `Found ${this.reader.show(leftover)} after the end of a complete stream.`;
      throw this.reader.error(100, leftover.start, explanation);
    }
    for (const each of [inlineName ?? name, name]) this.checkName(each);
    this.checkLabels();

    const unbound = !source && !sink && this.separators[0]?.kind !== '|';
    const apps = this.apps.map(({ app }) => app);
    return { name, inlineName, source, sink, apps: wire({ name, source, sink }, apps, unbound) };
  }

  private inlineName(): string | null {
    if (!this.reader.sees('=', 1)) return null;
    const { value } = this.reader.expect('identifier', "the stream's name", 122);
    this.reader.accept('=');
    return value;
  }

  private source(): NamedDestination | null {
    if (!this.reader.sees(':') || this.nextOf('>', '|') !== '>') return null;
    const source = this.destination();
    this.reader.expect('>', '">"');
    return source;
  }

  private seesBridge(): boolean {
    return this.reader.sees(':') && this.nextOf('|') === undefined;
  }

  private bridge(): NamedDestination {
    this.apps.push({ app: { label: null, name: 'bridge', args: {} }, start: 0 });
    return this.destination();
  }

  private appsAndSink(hasSource: boolean): NamedDestination | null {
    const { reader, separators } = this;
    if (reader.sees(':') && !reader.peek(1) && !reader.peek(-1)) {
      throw reader.error(148, reader.take('":"').start, 'A ":" must be followed by a destination.');
    }
    this.app();
    for (let separator; (separator = reader.accept('|') ?? reader.accept('||'));) {
      if (separator.kind === '||' && hasSource) throw this.unboundWithDestination(separator);
      if (separators[0] && separators[0].kind !== separator.kind) {
        throw reader.error(169, separator.start, 'A stream uses either "|" or "||", not both.');
      }
      separators.push(separator);
      this.app();
    }
    if (!reader.accept('>')) return null;
    const last = separators.at(-1);
    if (last?.kind === '||') throw this.unboundWithDestination(last);
    return this.destination();
  }

  private app(): void {
    const { reader } = this;
    const first = reader.expect('identifier', "an app's name", 118);
    if (this.apps.length === streamLimits.apps) {
      const explanation = `A stream may have at most ${streamLimits.apps} apps.`;
      throw reader.error(201, first.start, explanation, DIVIDE);
    }
    const label = this.acceptsLabelColon() ? first.value : null;
    const name = label === null ? first.value : this.nameAfterLabel();
    this.apps.push({ app: { label, name, args: readArguments(reader) }, start: first.start });
  }

  private acceptsLabelColon(): boolean {
    return this.reader.gap() === '' && this.reader.accept(':') !== undefined;
  }

  private nameAfterLabel(): string {
    const { reader } = this;
    const next = reader.peek();
    if (next && reader.gap() === '') {
      throw reader.error(147, next.start, "A blank must follow a label's colon.");
    }
    const name = reader.expect('identifier', "an app's name");
    if (!this.acceptsLabelColon()) return name.value;
    throw reader.error(156, name.start, 'An app may have only one label.');
  }

  private destination(): NamedDestination {
    const { reader } = this;
    const colon = reader.expect(':', 'a destination such as ":orders"', 133);
    const first = reader.peek();
    if (!first) throw reader.error(112, colon.start, 'A destination\'s name must follow ":".');
    if (!this.seesPart()) {
      const explanation = `A destination's name cannot start with ${reader.show(first)}.`;
      throw reader.error(171, first.start, explanation);
    }
    let name = reader.take('a name').value;
    for (let next; (next = reader.peek());) {
      const besideDot = next.kind === '.' || reader.sees('.', -1);
      if (besideDot && reader.gap() !== '') {
        throw reader.error(139, next.start, "No blank may touch a dot in a destination's name.");
      }
      if (reader.gap() !== '' || !(next.kind === '.' || this.seesPart())) break;
      name += reader.take('a name').value;
    }
    if (name.endsWith('.')) reader.expect('identifier', "the rest of the destination's name", 171);
    return { name, args: readArguments(reader) };
  }

  private seesPart(): boolean {
    return DESTINATION_PARTS.some((kind) => this.reader.sees(kind));
  }

  /** Which of these kinds comes first in the rest of the text. */
  private nextOf(...kinds: string[]): string | undefined {
    for (let ahead = 0, token; (token = this.reader.peek(ahead)); ahead++) {
      if (kinds.includes(token.kind)) return token.kind;
    }
    return undefined;
  }

  private checkName(name: string): void {
    if (STREAM_NAME.test(name)) return;
    const remedy = 'Start the name with a letter, "_" or "$", and go on with those, digits or "-".';
    throw this.reader.error(122, 0, `${quoted(name)} is not a valid stream name.`, remedy);
  }

  private checkLabels(): void {
    const seen = new Set<string>();
    for (const { app, start } of this.apps) {
      const label = appLabel(app);
      if (seen.has(label)) {
        const remedy = `Give one of them a label of its own, as in "second: ${app.name}".`;
        throw this.reader.error(143, start, `Two apps are called ${quoted(label)}.`, remedy);
      }
      seen.add(label);
    }
  }

  private unboundWithDestination({ start }: Token): Error {
    return this.reader.error(170, start, 'Apps that are listed with "||" take no destination.');
  }
}
