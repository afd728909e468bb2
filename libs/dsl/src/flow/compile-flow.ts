import { MillraceError } from '@millrace/contracts';
import {
  END,
  FAIL,
  type Sequence,
  type SequenceElement,
  stepLabel,
  type TaskApp,
  type TaskDefinition,
  type Transition,
} from '../task/definition.js';
import { topologicalOrder } from '../traversal.js';
import { Conditions } from './conditions.js';

/** A definition prepared for routing. It is never changed, so runs may share it. */
export interface CompiledFlow {
  readonly start: FlowNode;
  /** Each node comes before all that it leads to. */
  readonly nodes: readonly FlowNode[];
}

/** One sequence or branch. A transition's own app is a chain of one. */
interface Chain {
  /** The split of which this is a branch. */
  split?: FlowNode;
}

export interface FlowNode {
  /** The place in `CompiledFlow.nodes`. */
  index: number;
  kind: 'step' | 'split' | 'end' | 'fail';
  /** Empty for a split without a label. */
  label: string;
  chain: Chain;
  /** What `&&` leads to. */
  next: FlowNode | undefined;
  /** The first node of each branch. */
  branches: FlowNode[];
  exits: Exit[];
  conditions: Conditions<Exit> | undefined;
}

interface Exit extends Pick<Transition, 'condition' | 'on'> {
  to: FlowNode;
  /** The target is in a chain around this one, and so waits until the splits between have ended. */
  leaves: boolean;
}

/** Throws `TASK_CYCLE` if a reference leads back to a step that came before it. */
export function compileFlow(definition: TaskDefinition): CompiledFlow {
  const builder = new FlowBuilder();
  const start = builder.build(definition.sequences);
  const sorted = topologicalOrder(builder.nodes, successors);
  if ('cycle' in sorted) throw cycleError(definition.name, sorted.cycle);
  sorted.order.forEach((node, index) => (node.index = index));
  return { start, nodes: sorted.order };
}

export function asCompiled(flow: TaskDefinition | CompiledFlow): CompiledFlow {
  return 'nodes' in flow ? flow : compileFlow(flow);
}

export function successors(node: FlowNode): FlowNode[] {
  return [...node.branches, ...node.exits.map(({ to }) => to), ...(node.next ? [node.next] : [])];
}

function cycleError(taskName: string, cycle: FlowNode[]): MillraceError {
  const labels = cycle.map(({ label }) => label).filter((label) => label !== '');
  const shown = labels.length > 8 ? [...labels.slice(0, 4), '...', ...labels.slice(-3)] : labels;
  return new MillraceError('TASK_CYCLE', {
    kind: 'invalid',
    message:
      `The transitions of task "${taskName}" form a loop (${[...shown, labels[0]].join(' -> ')}), ` +
      'but each step runs at most once in a run.',
    remedy:
      'Remove the reference that leads back. To repeat a step that fails, ' +
      'set deployer.<label>.retries.',
  });
}

class FlowBuilder {
  readonly nodes: FlowNode[] = [];
  private readonly main: Chain = {};
  private readonly labelled = new Map<string, FlowNode>();
  private readonly entrances = new Map<FlowNode, FlowNode>();
  private readonly written = new Map<FlowNode, { transition: Transition; own?: FlowNode }[]>();

  build([main = [], ...secondary]: Sequence[]): FlowNode {
    const start = this.chain(main, this.main);
    for (const sequence of secondary) this.chain(sequence, {});
    for (const [node, transitions] of this.written) {
      node.exits = transitions.map(({ transition, own }) => this.exit(node, transition, own));
      node.conditions = new Conditions(node.exits);
    }
    return start;
  }

  private chain(sequence: Sequence, chain: Chain): FlowNode {
    const nodes = sequence.map((element) => this.element(element, chain));
    nodes.forEach((node, index) => (node.next = nodes[index + 1]));
    return nodes[0] ?? this.node('end', END, chain);
  }

  private element(element: SequenceElement, chain: Chain): FlowNode {
    if (element.kind === 'split') {
      const split = this.node('split', element.label ?? '', chain);
      if (element.label !== null) this.labelled.set(element.label, split);
      split.branches = element.branches.map((branch) => this.chain(branch, { split }));
      return split;
    }
    const node = this.app(element.app, chain);
    const transitions = element.transitions.map((transition) => ({
      transition,
      own: transition.target.kind === 'app' ? this.app(transition.target.app, {}) : undefined,
    }));
    if (transitions.length > 0) this.written.set(node, transitions);
    return node;
  }

  private app(app: TaskApp, chain: Chain): FlowNode {
    const kind = app.name === END ? 'end' : app.name === FAIL ? 'fail' : 'step';
    const node = this.node(kind, stepLabel(app), chain);
    if (app.label !== null) this.labelled.set(app.label, node);
    return node;
  }

  private exit(from: FlowNode, { condition, on, target }: Transition, own?: FlowNode): Exit {
    let to = target.kind === 'reference' ? this.labelled.get(target.label) : own;
    if (!to) throw new Error(`A transition of "${from.label}" has no target.`);
    const around = new Set([this.main, from.chain]);
    for (let split = from.chain.split; split; split = split.chain.split) around.add(split.chain);
    while (to.chain.split && !around.has(to.chain)) to = this.entrance(to, to.chain.split);
    return { condition, on, to, leaves: to.chain !== from.chain && around.has(to.chain) };
  }

  /** Stands for a split that is entered at one node: only that branch runs, from there. */
  private entrance(node: FlowNode, split: FlowNode): FlowNode {
    const known = this.entrances.get(node);
    if (known) return known;
    const entrance = this.node('split', '', split.chain);
    entrance.branches = [node];
    entrance.next = split.next;
    this.entrances.set(node, entrance);
    return entrance;
  }

  private node(kind: FlowNode['kind'], label: string, chain: Chain): FlowNode {
    const unlinked = { next: undefined, branches: [], exits: [], conditions: undefined };
    const node: FlowNode = { index: -1, kind, label, chain, ...unlinked };
    this.nodes.push(node);
    return node;
  }
}
