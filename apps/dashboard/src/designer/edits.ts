import type { XYPosition } from '@xyflow/react';
import {
  type Drawing,
  isControl,
  link,
  type StepNode,
  stepNode,
  titleOf,
} from '../graph/drawing.js';

let lastId = 0;
const newId = (): string => `new-${++lastId}`;

/** An app that is used twice needs a label the second time. */
function newNode({ nodes }: Drawing, name: string): StepNode {
  const taken = new Set(nodes.map(({ data }) => titleOf(data)));
  let label = name;
  for (let number = 2; taken.has(label) && !isControl({ name }); number++)
    label = `${name}-${number}`;
  return stepNode({ id: newId(), name, metadata: label === name ? undefined : { label } });
}

export function withNode(
  drawing: Drawing,
  name: string,
  centre: XYPosition = { x: 0, y: 0 },
): Drawing {
  const node = newNode(drawing, name);
  const position = { x: centre.x - (node.width ?? 0) / 2, y: centre.y - (node.height ?? 0) / 2 };
  return { ...drawing, nodes: [...drawing.nodes, { ...node, position }] };
}

export function withLink(drawing: Drawing, source: string, target: string): Drawing {
  const isThere = drawing.edges.some(
    (edge) => edge.source === source && edge.target === target && edge.label === undefined,
  );
  return isThere || source === target
    ? drawing
    : { ...drawing, edges: [...drawing.edges, link(newId(), source, target)] };
}

/** Puts a node between END and all that led to it. */
export function withLastStep(drawing: Drawing, name: string): Drawing {
  const idOf = (control: string): string =>
    drawing.nodes.find(({ data }) => data.name === control)?.id ?? '';
  const end = idOf('END');
  const node = newNode(drawing, name);
  const edges = drawing.edges.map((edge) =>
    edge.target === end && edge.label === undefined ? { ...edge, target: node.id } : edge,
  );
  const added = withLink({ nodes: [...drawing.nodes, node], edges }, node.id, end);
  return edges.some(({ target }) => target === node.id)
    ? added
    : withLink(added, idOf('START'), node.id);
}

export function withCondition({ nodes, edges }: Drawing, id: string, condition: string): Drawing {
  return {
    nodes,
    edges: edges.map((edge) =>
      edge.id === id
        ? { ...edge, ...link(id, edge.source, edge.target, condition || undefined) }
        : edge,
    ),
  };
}

export function withData(
  { nodes, edges }: Drawing,
  id: string,
  change: Partial<StepNode['data']>,
): Drawing {
  return {
    nodes: nodes.map((node) => {
      const data = { ...node.data, ...change };
      return node.id === id ? { ...node, data, ariaLabel: titleOf(data) } : node;
    }),
    edges,
  };
}

export function isFixed({ data }: StepNode): boolean {
  return data.name === 'START' || data.name === 'END';
}

/** Removes nodes and links by their ids. START and END stay. */
export function without({ nodes, edges }: Drawing, ids: string[]): Drawing {
  const kept = nodes.filter((node) => isFixed(node) || !ids.includes(node.id));
  const keptIds = new Set(kept.map(({ id }) => id));
  return {
    nodes: kept,
    edges: edges.filter(
      ({ id, source, target }) => !ids.includes(id) && keptIds.has(source) && keptIds.has(target),
    ),
  };
}
