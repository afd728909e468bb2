import { readArguments } from '../syntax/arguments.js';
import { DslError, parseError, quoted } from '../syntax/dsl-error.js';
import { TokenReader } from '../syntax/token-reader.js';
import type { Token } from '../syntax/tokeniser.js';
import {
  isExitCode,
  type Sequence,
  type SequenceElement,
  type TaskApp,
  type TaskDefinition,
  taskLimits,
  type Transition,
} from './definition.js';
import { taskDialect } from './dialect.js';
import { NameChecker } from './name-checker.js';

const TASK_NAME = /^[\p{L}_$][\p{L}\p{M}\p{Nd}_$-]*$/u;
const CONDITION_KINDS = ['string', 'identifier', '*'];
const DIVIDE = 'Divide the work among several task definitions.';

/** Parses and validates a task definition, or throws a `DslError`. */
export function parseTask(name: string, text: string): TaskDefinition {
  if (text.length > taskLimits.textLength) {
    const explanation = `A definition may have at most ${taskLimits.textLength} characters.`;
    throw parseError(text, 200, taskLimits.textLength, explanation, DIVIDE);
  }
  const reader = new TokenReader(text, taskDialect);
  const parser = new TaskParser(reader);
  const sequences = parser.sequences();

  // SCDF reports these three in this order.
  if (!TASK_NAME.test(name)) {
    const remedy = 'Start the name with a letter, "_" or "$", and go on with those, digits or "-".';
    throw reader.error(123, 0, `${quoted(name)} is not a valid task name.`, remedy);
  }
  const leftover = reader.peek();
  if (leftover) {
    const explanation = `Found ${reader.show(leftover)} after the end of a complete definition.`;
    throw reader.error(163, leftover.start, explanation);
  }
  const [problem, ...others] = parser.names.problems();
  if (problem) throw new DslError('TASK_VALIDATION', text, [problem, ...others]);

  const first = sequences[0]?.[0];
  const simple = parser.apps.length === 1 && first?.kind === 'app' && !first.transitions.length;
  return { name, composed: !simple, apps: parser.apps, sequences };
}

class TaskParser {
  readonly apps: TaskApp[] = [];
  readonly names = new NameChecker();
  private depth = 0;

  constructor(private readonly reader: TokenReader) {}

  sequences(): Sequence[] {
    const sequences = [this.sequence()];
    while (this.reader.accept(';') || this.reader.gap().includes('\n')) {
      this.checkStartsWithLabel();
      sequences.push(this.sequence());
    }
    return sequences;
  }

  private checkStartsWithLabel(): void {
    let ahead = 0;
    while (this.reader.sees('(', ahead)) ahead++;
    const first = this.reader.peek(ahead);
    if (first && !this.seesLabel(ahead)) this.names.unlabelledSequence(first.start);
  }

  private sequence(): Sequence {
    // As in SCDF, a sequence that begins with a group ends with it.
    if (this.reader.sees('(')) return this.group();
    const elements = [this.element()];
    while (this.reader.accept('&&')) {
      elements.push(...(this.reader.sees('(') ? this.group() : [this.element()]));
    }
    return elements;
  }

  private group(): Sequence {
    return this.between('(', ')', () => this.sequence());
  }

  private element(): SequenceElement {
    const label = this.label();
    const next = this.reader.peek();
    if (next?.kind === '(') {
      throw this.reader.error(155, next.start, 'Parentheses cannot have a label.');
    }
    if (next?.kind !== '<') {
      return { kind: 'app', app: this.app(label), transitions: this.transitions() };
    }
    if (label) this.names.splitLabel(label);
    const branches = this.between('<', '>', () => this.branches());
    return { kind: 'split', label: label?.value ?? null, branches };
  }

  private branches(): Sequence[] {
    const branches = [this.sequence()];
    while (this.reader.accept('||')) branches.push(this.sequence());
    return branches;
  }

  private between<T>(open: string, close: string, readInside: () => T): T {
    const { start } = this.reader.expect(open, `"${open}"`);
    if (++this.depth > taskLimits.depth) {
      const explanation = `Splits and parentheses may be nested at most ${taskLimits.depth} deep.`;
      throw this.reader.error(202, start, explanation, DIVIDE);
    }
    const inside = readInside();
    this.reader.expect(close, `"${close}"`);
    this.depth--;
    return inside;
  }

  private seesLabel(ahead = 0): boolean {
    return this.reader.sees('identifier', ahead) && this.reader.sees(':', ahead + 1);
  }

  private label(): Token | undefined {
    if (!this.seesLabel()) return undefined;
    const label = this.reader.accept('identifier');
    this.reader.accept(':');
    if (!this.seesLabel()) return label;
    const second = this.reader.take('a label');
    throw this.reader.error(156, second.start, 'A step may have only one label.');
  }

  private app(label: Token | undefined): TaskApp {
    const name = this.reader.expect('identifier', "an app's name", 118);
    if (this.apps.length === taskLimits.apps) {
      const explanation = `A definition may have at most ${taskLimits.apps} apps.`;
      throw this.reader.error(201, name.start, explanation, DIVIDE);
    }
    if (label) this.names.appLabel(label);
    else this.names.unlabelledApp(name);
    const app = { label: label?.value ?? null, name: name.value, args: readArguments(this.reader) };
    this.apps.push(app);
    return app;
  }

  private transitions(): Transition[] {
    const transitions: Transition[] = [];
    while (this.reader.sees('->', 1) && CONDITION_KINDS.some((kind) => this.reader.sees(kind))) {
      transitions.push(this.transition());
    }
    const arrow = this.reader.accept('->');
    if (!arrow) return transitions;
    throw this.reader.error(157, arrow.start, `"->" needs a condition, as in 'FAILED'->alert.`);
  }

  private transition(): Transition {
    const condition = this.reader.take('a condition');
    this.reader.accept('->');
    const target = this.target(condition);
    const on = condition.kind === 'identifier' ? 'exit-code' : 'exit-status';
    if (on === 'exit-code' && !isExitCode(condition.value)) {
      const explanation = `${quoted(condition.value)} is no exit code; an exit status must be quoted.`;
      throw this.reader.error(154, condition.start, explanation);
    }
    return { condition: condition.value, on, target };
  }

  private target(condition: Token): Transition['target'] {
    if (!this.reader.accept(':')) return { kind: 'app', app: this.app(this.label()) };
    const label = this.reader.expect('identifier', 'a label').value;
    this.names.reference(label, condition.start);
    return { kind: 'reference', label };
  }
}
