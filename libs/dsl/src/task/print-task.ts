import { quote, spellValue } from '../syntax/values.js';
import {
  isTerminal,
  type Sequence,
  type SequenceElement,
  stepLabel,
  type TaskApp,
  type TaskDefinition,
  type Transition,
} from './definition.js';

/** Gives an argument's value as it is to be written. */
type Spelling = (key: string, value: string) => string;

export interface ChildDefinition {
  name: string;
  /** The app's label, or its name if it has none. */
  label: string;
  dsl: string;
}

/** Prints a definition so that it parses back the same. `mapValue` can mask secrets. */
export function printTask(
  definition: TaskDefinition,
  mapValue: (key: string, value: string) => string = (_key, value) => value,
): string {
  return printSequences(definition.sequences, (key, value) => spell(mapValue(key, value)));
}

/** The definitions that are created with a composed task, in text order. A simple task has none. */
export function childDefinitions(
  parentName: string,
  definition: TaskDefinition,
): ChildDefinition[] {
  if (!definition.composed) return [];
  return definition.apps
    .filter((app) => !isTerminal(app))
    .map((app) => ({
      name: `${parentName}-${stepLabel(app)}`,
      label: stepLabel(app),
      dsl: printApp(app, (_key, value) => spell(value), ':'),
    }));
}

export function printSequences(sequences: Sequence[], spelling: Spelling): string {
  return sequences.map((sequence) => printSequence(sequence, spelling)).join('; ');
}

/** SCDF's way to write a value in a stored definition, wherever that keeps the value. */
function spell(value: string): string {
  if (!/[ ;*]/.test(value)) return spellValue(value, value);
  if (value.startsWith('"') && value.endsWith('"')) return spellValue(value, value);
  return spellValue(value, value.includes("'") ? `"${value}"` : `'${value}'`);
}

function printSequence(sequence: Sequence, spelling: Spelling): string {
  return sequence.map((element) => printElement(element, spelling)).join(' && ');
}

function printElement(element: SequenceElement, spelling: Spelling): string {
  if (element.kind === 'app') {
    const transitions = element.transitions.map((each) => printTransition(each, spelling));
    return [printApp(element.app, spelling), ...transitions].join(' ');
  }
  const label = element.label === null ? '' : `${element.label}: `;
  const inside = element.branches.map((branch) => printSequence(branch, spelling)).join(' || ');
  // A name's last dash and the bracket would make an arrow.
  return `${label}<${inside}${inside.endsWith('-') ? ' ' : ''}>`;
}

function printTransition({ condition, on, target }: Transition, spelling: Spelling): string {
  const to = target.kind === 'app' ? printApp(target.app, spelling) : `:${target.label}`;
  return `${on === 'exit-code' ? condition : quote(condition)}->${to}`;
}

function printApp({ label, name, args }: TaskApp, spelling: Spelling, colon = ': '): string {
  const written = Object.entries(args).map(([key, value]) => ` --${key}=${spelling(key, value)}`);
  return (label === null ? '' : label + colon) + name + written.join('');
}
