import { scanString, spellValue } from '../syntax/values.js';
import {
  isExitCode,
  isTerminal,
  type Sequence,
  type SequenceElement,
  stepLabel,
  type TaskApp,
  type Transition,
} from '../task/definition.js';
import { printSequences } from '../task/print-task.js';
import { checkGraph } from './graph-schema.js';
import { describe, type Network, toNetwork, type TransitionLink, type Vertex } from './network.js';
import { Outline, type Strand } from './outline.js';
import { invalidGraph } from './task-graph.js';

/** Prints the definition that a graph stands for, or throws `INVALID_TASK_GRAPH`. */
export function graphToText(graph: unknown): string {
  const network = toNetwork(checkGraph(graph));
  return printSequences(new Writer(network).sequences(), (_key, value) =>
    spellValue(value, value.includes(' ') && !value.startsWith("'") ? `'${value}'` : value),
  );
}

/** A split of one branch, which makes the transitions inside it go on at the item `closesAt`. */
interface Bracket {
  label: string | null;
  closesAt: number;
  elements: Sequence;
}

class Writer {
  private readonly outline: Outline;
  private readonly usedNames: Set<string>;
  private readonly labels = new Map<Vertex, string>();
  /** `$END` and `$FAIL`, once written without a label. */
  private readonly bareTerminals = new Set<string>();
  private readonly writtenTerminals = new Set<Vertex>();
  private labelCount = 0;

  constructor(network: Network) {
    this.outline = new Outline(network);
    const apps = network.vertices.filter(({ role }) => role === 'app').map(({ app }) => app);
    for (const app of apps) if (isTerminal(app) && !app.label) this.bareTerminals.add(app.name);
    this.usedNames = new Set([
      ...apps.map(stepLabel),
      ...network.vertices.flatMap(({ app }) => app.label ?? []),
    ]);
  }

  sequences(): Sequence[] {
    const { strands } = this.outline;
    for (const { items } of strands.slice(1)) this.labelOf(items[0] as Vertex);
    return strands.map((strand, index) => this.sequence(strand, index > 0));
  }

  private sequence({ items, follower }: Strand, needsLabel = false): Sequence {
    const whole: Bracket = { label: null, closesAt: items.length, elements: [] };
    const open: Bracket[] = [];
    const innermost = (): Bracket => open.at(-1) ?? whole;
    let splitLabels: string[] = [];
    items.forEach((item, index) => {
      const vertex = Array.isArray(item) ? undefined : item;
      const mustBeLabelled = needsLabel && index === 0;
      if (vertex?.role === 'sync') {
        if (mustBeLabelled || vertex.referrers.length > 0) splitLabels.push(this.labelOf(vertex));
      } else {
        const rejoin = vertex && this.outline.rejoins.get(vertex);
        const closesAt = rejoin ?? index + 1;
        if (vertex && closesAt > innermost().closesAt) throw crossingPaths(vertex);
        if (vertex && mustBeLabelled && closesAt < items.length && rejoin) {
          splitLabels.push(this.freshLabel('path'));
        }
        for (const label of splitLabels) open.push({ label, closesAt, elements: [] });
        splitLabels = [];
        if (rejoin && closesAt < innermost().closesAt) {
          open.push({ label: null, closesAt, elements: [] });
        }
        innermost().elements.push(this.element(item));
      }
      while (open.at(-1)?.closesAt === index + 1) {
        const split = asSplit(open.pop() as Bracket);
        innermost().elements.push(split);
      }
    });
    if (whole.elements.length > 0 && splitLabels.length === 0) return whole.elements;
    throw invalidGraph(
      `A path reaches node ${describe(follower)} without passing an app.`,
      'Put an app on that path, or remove its link.',
    );
  }

  private element(item: Vertex | Strand[]): SequenceElement {
    if (Array.isArray(item)) {
      return { kind: 'split', label: null, branches: item.map((branch) => this.sequence(branch)) };
    }
    return {
      kind: 'app',
      app: this.app(item, item.referrers.length > 0),
      transitions: item.transitions.map((link) => this.transition(link)),
    };
  }

  private transition(link: TransitionLink): Transition {
    // Editors send a condition with or without its quotes.
    const string = link.condition.startsWith("'") ? scanString(link.condition, 0) : undefined;
    const condition = string?.end === link.condition.length ? string.value : link.condition;
    const on = isExitCode(link.condition) ? 'exit-code' : 'exit-status';
    return { condition, on, target: this.target(link) };
  }

  private target(link: TransitionLink): Transition['target'] {
    const { to } = link;
    let needsLabel = to.referrers.length > 1;
    if (to.role === 'terminal' && !this.writtenTerminals.has(to)) {
      this.writtenTerminals.add(to);
      needsLabel ||= this.bareTerminals.has(to.app.name);
      if (!needsLabel) this.bareTerminals.add(to.app.name);
    } else if (!this.outline.inline.has(link)) {
      return { kind: 'reference', label: this.labelOf(to) };
    }
    return { kind: 'app', app: this.app(to, needsLabel) };
  }

  private app(vertex: Vertex, needsLabel: boolean): TaskApp {
    const labelled = needsLabel || this.labels.has(vertex);
    return labelled ? { ...vertex.app, label: this.labelOf(vertex) } : vertex.app;
  }

  private labelOf(vertex: Vertex): string {
    const { role, app } = vertex;
    const label =
      this.labels.get(vertex) ??
      app.label ??
      // An app's own name as its label keeps the name of its child definition.
      (role === 'app' ? app.name : this.freshLabel(role === 'sync' ? 'split' : 'exit'));
    this.labels.set(vertex, label);
    return label;
  }

  private freshLabel(stem: string): string {
    let label: string;
    do label = `${stem}${++this.labelCount}`;
    while (this.usedNames.has(label));
    return label;
  }
}

function asSplit({ label, elements }: Bracket): SequenceElement {
  const [only] = elements;
  const isBareSplit = elements.length === 1 && only?.kind === 'split' && only.label === null;
  return isBareSplit ? { ...only, label } : { kind: 'split', label, branches: [elements] };
}

function crossingPaths(vertex: Vertex): Error {
  return invalidGraph(
    `The transitions of node ${describe(vertex)} skip the node at which an earlier one comes back.`,
    'Let them come back at that node or before it.',
  );
}
