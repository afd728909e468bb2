import { MillraceError } from '@millrace/contracts';
import { quoted } from '../syntax/dsl-error.js';
import type { TaskDefinition } from '../task/definition.js';
import { appendTo, reachable } from '../traversal.js';
import { asCompiled, type CompiledFlow, type FlowNode, successors } from './compile-flow.js';

/** The step or split with this label and every step that can follow it, earlier steps first. */
export function stepsFrom(definition: TaskDefinition | CompiledFlow, label: string): string[] {
  const { nodes } = asCompiled(definition);
  const named = nodes.filter((node) => node.label === label && label !== '');
  const from = named.find(({ kind }) => kind === 'step') ?? named.find(isSplit);
  if (!from) {
    throw new MillraceError('NO_SUCH_STEP', {
      kind: 'invalid',
      message: `The task has no step labelled ${quoted(label)}.`,
      remedy: "Give a step's label, or its app's name if it has no label.",
    });
  }
  const following = reachable([from, ...afterSplitsThatAwait(from, nodes)], successors);
  return nodes.filter((node) => node.kind === 'step' && following.has(node)).map((n) => n.label);
}

function afterSplitsThatAwait(awaited: FlowNode, nodes: readonly FlowNode[]): FlowNode[] {
  const predecessors = new Map<FlowNode, FlowNode[]>();
  for (const node of nodes) {
    for (const next of withinBranch(node)) appendTo(predecessors, next, node);
  }
  const leadingThere = reachable([awaited], (node) => predecessors.get(node) ?? []);
  const splits = nodes.filter(({ branches }) => branches.some((node) => leadingThere.has(node)));
  const branches = splits.flatMap((split) => split.branches);
  const leftFor = [...reachable(branches, withinBranch)]
    .flatMap(({ exits }) => exits)
    .filter(({ leaves }) => leaves)
    .map(({ to }) => to);
  return [...splits.flatMap(({ next }) => next ?? []), ...leftFor];
}

/** What can run after a node before the branch around it ends. */
function withinBranch(node: FlowNode): FlowNode[] {
  return successors({ ...node, exits: node.exits.filter(({ leaves }) => !leaves) });
}

function isSplit(node: FlowNode): boolean {
  return node.kind === 'split';
}
