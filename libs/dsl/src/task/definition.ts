/** A parsed task definition. It is plain data, and survives JSON. */
export interface TaskDefinition {
  name: string;
  /** False only for one app without transitions. */
  composed: boolean;
  /** Every app in text order, including transition targets, `$END` and `$FAIL`. */
  apps: TaskApp[];
  /** The main sequence, then the secondary ones. */
  sequences: Sequence[];
}

export interface TaskApp {
  label: string | null;
  name: string;
  args: Record<string, string>;
}

/** Elements joined by `&&`; never empty. */
export type Sequence = SequenceElement[];
export type SequenceElement = AppElement | SplitElement;

export interface AppElement {
  kind: 'app';
  app: TaskApp;
  transitions: Transition[];
}

export interface SplitElement {
  kind: 'split';
  label: string | null;
  branches: Sequence[];
}

export interface Transition {
  /** An exit code as it was written, or an exit status pattern without its quotes. */
  condition: string;
  on: 'exit-code' | 'exit-status';
  target: { kind: 'app'; app: TaskApp } | { kind: 'reference'; label: string };
}

export const END = '$END';
export const FAIL = '$FAIL';

export const taskLimits = {
  /** In UTF-16 units. */
  textLength: 1_000_000,
  apps: 10_000,
  /** Of splits and parentheses together. */
  depth: 100,
} as const;

/** `$END` and `$FAIL` are written like apps, but nothing is launched for them. */
export function isTerminal(app: { name: string }): boolean {
  return app.name === END || app.name === FAIL;
}

/** The name by which a composed task knows one of its apps. */
export function stepLabel(app: TaskApp): string {
  return app.label ?? app.name;
}

export function isExitCode(condition: string): boolean {
  return /^\d+$/.test(condition) && Number(condition) < 2 ** 31;
}
