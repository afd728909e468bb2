import {
  type AppElement,
  isTerminal,
  type Sequence,
  type SplitElement,
  type TaskApp,
  type TaskDefinition,
} from '../task/definition.js';
import { appendTo, reachable } from '../traversal.js';
import type { GraphNode, TaskGraph } from './task-graph.js';

/** A node's id, or a secondary sequence that is drawn later, which still needs its link onward. */
type OpenEnd = string | Sequence;

/** Draws a definition with the ids, and in the order, that SCDF gives. */
export function toGraph(definition: TaskDefinition): TaskGraph {
  return new Drawing(definition.sequences).draw();
}

class Drawing {
  private readonly graph: TaskGraph = { nodes: [], links: [] };
  private readonly referenced = new Set<string>();
  private readonly referencesIn = new Map<Sequence, string[]>();
  private readonly targetsIn = new Map<Sequence, TaskApp[]>();
  /** What a reference to the label brings into the drawing. */
  private readonly sequenceOfLabel = new Map<string, Sequence>();
  private readonly nodeOfLabel = new Map<string, string>();
  private readonly waiting = new Map<string, { from: string; condition: string }[]>();
  private readonly wanted = new Set<Sequence>();
  /** For each secondary sequence to draw, the node after the first flow that refers to it. */
  private readonly followers = new Map<Sequence, string>();

  constructor(private readonly sequences: Sequence[]) {
    for (const sequence of sequences) this.index(sequence, sequence);
    const drawn = reachable(sequences.slice(0, 1), (sequence) =>
      (this.referencesIn.get(sequence) ?? []).flatMap((label) => {
        const target = this.sequenceOfLabel.get(label);
        return target ? [target] : [];
      }),
    );
    // A transition's own app runs alone, so a reference to it does not bring its sequence along.
    for (const sequence of sequences.filter((each) => !drawn.has(each))) {
      for (const app of this.targetsIn.get(sequence) ?? []) {
        if (app.label) this.sequenceOfLabel.set(app.label, [{ kind: 'app', app, transitions: [] }]);
      }
    }
  }

  draw(): TaskGraph {
    const [main = []] = this.sequences;
    this.wanted.add(main);
    const ends = this.sequence(main, [this.node({ name: 'START' })]);
    this.linkAll(ends, this.node({ name: 'END' }));
    // Drawing one may add others, which the loop then visits too.
    for (const [sequence, follower] of this.followers) {
      this.linkAll(this.sequence(sequence, []), follower);
    }
    return this.graph;
  }

  private index(sequence: Sequence, outermost: Sequence): void {
    const define = ({ label }: { label: string | null }): void => {
      if (label !== null) this.sequenceOfLabel.set(label, outermost);
    };
    for (const element of sequence) {
      if (element.kind === 'split') {
        define(element);
        for (const branch of element.branches) this.index(branch, outermost);
        continue;
      }
      define(element.app);
      for (const { target } of element.transitions) {
        if (target.kind === 'app') {
          appendTo(this.targetsIn, outermost, target.app);
        } else {
          appendTo(this.referencesIn, outermost, target.label);
          this.referenced.add(target.label);
        }
      }
    }
  }

  private sequence(sequence: Sequence, sources: OpenEnd[]): OpenEnd[] {
    let open = sources;
    const side: OpenEnd[] = [];
    for (const element of sequence) {
      open = element.kind === 'app' ? [this.app(element, open, side)] : this.split(element, open);
    }
    return [...open, ...side];
  }

  private app({ app, transitions }: AppElement, open: OpenEnd[], side: OpenEnd[]): string {
    const id = this.appNode(app);
    this.define(app.label, id);
    this.linkAll(open, id);
    for (const { condition, target } of transitions) {
      if (target.kind === 'reference') {
        this.refer(id, condition, target.label, side);
        continue;
      }
      const terminal = isTerminal(target.app);
      const targetId = terminal ? this.node({ name: target.app.name }) : this.appNode(target.app);
      this.transition(id, condition, targetId);
      this.define(target.app.label, targetId);
      if (!terminal) side.push(targetId);
    }
    return id;
  }

  private split({ label, branches }: SplitElement, open: OpenEnd[]): OpenEnd[] {
    // A reference needs a node to lead to, and a split has none of its own.
    const entered = label !== null && (this.referenced.has(label) || open.length === 0);
    let sources = open;
    if (entered || open.length > 1) {
      const sync = this.node({ name: 'SYNC', ...(entered && { metadata: { splitLabel: label } }) });
      this.define(label, sync);
      this.linkAll(open, sync);
      sources = [sync];
    }
    return branches.flatMap((branch) => this.sequence(branch, sources));
  }

  private refer(from: string, condition: string, label: string, side: OpenEnd[]): void {
    const to = this.nodeOfLabel.get(label);
    if (to === undefined) appendTo(this.waiting, label, { from, condition });
    else this.transition(from, condition, to);

    const sequence = this.sequenceOfLabel.get(label);
    if (!sequence || this.wanted.has(sequence)) return;
    this.wanted.add(sequence);
    side.push(sequence);
  }

  private define(label: string | null, id: string): void {
    if (label === null) return;
    this.nodeOfLabel.set(label, id);
    for (const { from, condition } of this.waiting.get(label) ?? []) {
      this.transition(from, condition, id);
    }
  }

  private appNode({ name, label, args }: TaskApp): string {
    return this.node({
      name,
      ...(Object.keys(args).length > 0 && { properties: { ...args } }),
      ...(label !== null && { metadata: { label } }),
    });
  }

  private node(node: Omit<GraphNode, 'id'>): string {
    const id = String(this.graph.nodes.length);
    this.graph.nodes.push({ id, ...node });
    return id;
  }

  private linkAll(ends: OpenEnd[], to: string): void {
    for (const from of ends) {
      if (typeof from === 'string') this.graph.links.push({ from, to });
      else this.followers.set(from, to);
    }
  }

  private transition(from: string, transitionName: string, to: string): void {
    this.graph.links.push({ from, to, properties: { transitionName } });
  }
}
