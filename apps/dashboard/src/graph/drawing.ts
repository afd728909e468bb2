import { Graph, layout } from '@dagrejs/dagre';
import type { GraphNode, TaskGraph } from '@millrace/dsl';
import {
  type Edge,
  MarkerType,
  type Node,
  Position,
  type Rect,
  type XYPosition,
} from '@xyflow/react';
import type { Route } from './routed-edge.js';

export type StepNode = Node<Omit<GraphNode, 'id'> & { state?: string; detail?: string }, 'step'>;

export interface Drawing {
  nodes: StepNode[];
  edges: Edge[];
}

const CONTROLS = new Set(['START', 'END', 'SYNC', '$END', '$FAIL']);

export function isControl({ name }: { name: string }): boolean {
  return CONTROLS.has(name);
}

export function titleOf({ name, metadata }: Omit<GraphNode, 'id'>): string {
  return metadata?.label ?? name;
}

export function stepNode({ id, ...data }: GraphNode, position = { x: 0, y: 0 }): StepNode {
  const size = isControl(data) ? { width: 60, height: 30 } : { width: 150, height: 48 };
  // With its handles known, a node that is out of view need not be drawn to be measured.
  const y = size.height / 2;
  const handles: StepNode['handles'] = [
    { type: 'target', position: Position.Left, x: 0, y },
    { type: 'source', position: Position.Right, x: size.width, y },
  ];
  return { id, type: 'step', data, position, handles, ariaLabel: titleOf(data), ...size };
}

/** A link with a condition is a transition, which is dashed and labelled. */
export function link(id: string, source: string, target: string, condition?: string): Edge {
  const markerEnd = { type: MarkerType.ArrowClosed, color: 'var(--quiet)' };
  return {
    id,
    source,
    target,
    markerEnd,
    label: condition,
    className: condition === undefined ? undefined : 'transition',
  };
}

/** Places the nodes from left to right. */
export function arranged({ nodes, edges }: Drawing): Drawing {
  const graph = new Graph();
  graph.setGraph({ rankdir: 'LR', nodesep: 22, edgesep: 30, ranksep: 48 });
  for (const { id, width, height } of nodes) graph.setNode(id, { width, height });
  for (const { source, target, label } of edges)
    graph.setEdge(
      source,
      target,
      typeof label === 'string' ? { width: 7 * label.length, height: 14, labelpos: 'c' } : {},
    );
  layout(graph);
  const boxOf = (id: string): Rect => graph.node(id) as Rect;
  const sideOf = (id: string, side: 1 | -1): XYPosition => {
    const { x, y, width } = boxOf(id);
    return { x: x + (side * width) / 2, y };
  };
  return {
    nodes: nodes.map((node) => {
      const { x, y, width, height } = boxOf(node.id);
      return { ...node, position: { x: x - width / 2, y: y - height / 2 } };
    }),
    edges: edges.map((edge) => {
      const { points } = graph.edge(edge.source, edge.target) as { points: XYPosition[] };
      // A link between neighbours has three points, and nothing to go round.
      const via = points.length > 3 || edge.label ? points.slice(1, -1) : [];
      const route: Route = { from: sideOf(edge.source, 1), to: sideOf(edge.target, -1), via };
      return { ...edge, data: { route } };
    }),
  };
}

export function draw({ nodes, links }: TaskGraph): Drawing {
  return arranged({
    nodes: nodes.map((node) => stepNode(node)),
    edges: links.map(({ from, to, properties }, index) =>
      link(`link-${index}`, from, to, properties?.transitionName),
    ),
  });
}

export function graphOf({ nodes, edges }: Drawing): TaskGraph {
  return {
    nodes: nodes.map(({ id, data: { name, properties, metadata } }) => ({
      id,
      name,
      properties,
      metadata,
    })),
    links: edges.map(({ source, target, label }) => ({
      from: source,
      to: target,
      properties: typeof label === 'string' ? { transitionName: label } : undefined,
    })),
  };
}
