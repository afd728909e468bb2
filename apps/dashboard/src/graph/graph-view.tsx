import { Box } from '@mantine/core';
import type { TaskGraph } from '@millrace/dsl';
import { type ReactNode, useEffect, useState } from 'react';
import { useNodesState, type Viewport, type XYPosition } from '@xyflow/react';
import { Canvas, LARGE_GRAPH } from './canvas.js';
import { draw, isControl, type StepNode, titleOf } from './drawing.js';

const READABLE_ZOOM = 0.7;

export type Marks = Map<string, { state: string; detail?: string }>;

interface GraphViewProps {
  /** It is laid out once, so give the view another `key` along with another graph. */
  graph: TaskGraph;
  /** By the step's label. */
  marks?: Marks;
  selected?: string;
  onSelect?(label: string): void;
}

/** A graph to look at, with its steps coloured by state. */
export function GraphView({ graph, marks, selected, onSelect }: GraphViewProps): ReactNode {
  const [drawing] = useState(() => draw(graph));
  const [nodes, setNodes, onNodesChange] = useNodesState<StepNode>(
    drawing.nodes.map((node) => marked(node, marks, selected)),
  );
  useEffect(
    () => setNodes((all) => all.map((node) => marked(node, marks, selected))),
    [marks, selected, setNodes],
  );

  const choose = (node: StepNode | undefined): void => {
    if (node && !isControl(node.data)) onSelect?.(titleOf(node.data));
  };
  // A large graph cannot be read whole, so it opens at the step that matters.
  const focus =
    drawing.nodes.length < LARGE_GRAPH
      ? undefined
      : (drawing.nodes.find(({ data }) => titleOf(data) === selected) ??
        drawing.nodes.find(({ data }) => marks?.get(titleOf(data))?.state === 'running') ??
        drawing.nodes.find(({ data }) => data.name === 'START'));
  const tallest = drawing.nodes.reduce((most, { position }) => Math.max(most, position.y), 0);
  const height = Math.min(tallest + 130, 520);
  return (
    <Box h={height}>
      <Canvas
        nodes={nodes}
        fitView={!focus}
        defaultViewport={focus && viewportAt(focus.position, height)}
        edges={drawing.edges}
        onNodesChange={onNodesChange}
        nodesDraggable={false}
        nodesConnectable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        deleteKeyCode={null}
        zoomOnScroll={false}
        preventScrolling={false}
        onNodeClick={(_, node) => choose(node)}
        onKeyDown={({ key, target }) =>
          key === 'Enter' &&
          choose(nodes.find(({ id }) => id === (target as HTMLElement).dataset.id))
        }
      />
    </Box>
  );
}

/** Shows a place near the left edge, with what leads to it. */
function viewportAt({ x, y }: XYPosition, height: number): Viewport {
  const zoom = READABLE_ZOOM;
  return { x: Math.min(300 - x * zoom, 24), y: height / 2 - y * zoom, zoom };
}

/** An unchanged node stays the same object, so an update redraws only the steps that it concerns. */
function marked(node: StepNode, marks: Marks | undefined, chosen: string | undefined): StepNode {
  if (isControl(node.data)) return node;
  const label = titleOf(node.data);
  const { state, detail } = marks?.get(label) ?? {};
  const selected = label === chosen;
  if (state === node.data.state && detail === node.data.detail && selected === !!node.selected)
    return node;
  return {
    ...node,
    selected,
    ariaLabel: state ? `${label}, ${state}` : label,
    data: { ...node.data, state, detail },
  };
}
