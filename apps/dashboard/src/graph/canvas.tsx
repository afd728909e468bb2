import {
  Background,
  Controls,
  Handle,
  MiniMap,
  type NodeProps,
  Position,
  ReactFlow,
  type ReactFlowProps,
} from '@xyflow/react';
import { memo, type ReactNode } from 'react';
import { toneOf } from '../parts/state.js';
import { isControl, type StepNode, titleOf } from './drawing.js';
import { RoutedEdge } from './routed-edge.js';

export const FIT = { maxZoom: 1, padding: '24px' } as const;
/** From this size on, a graph gets a map, and only its part in view is drawn. */
export const LARGE_GRAPH = 25;

const Step = memo(function Step({ data, isConnectable }: NodeProps<StepNode>): ReactNode {
  const title = titleOf(data);
  const detail = data.detail ?? data.state ?? (title !== data.name && data.name);
  return (
    <div
      className="step"
      data-control={isControl(data) || undefined}
      data-tone={data.state && toneOf(data.state)}
      title={title}
    >
      {data.name !== 'START' && (
        <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      )}
      <strong>{title}</strong>
      {detail && <small>{detail}</small>}
      {data.name !== 'END' && (
        <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
      )}
    </div>
  );
});

const NODE_TYPES = { step: Step };
const EDGE_TYPES = { default: RoutedEdge };

const colorOf = ({ data }: StepNode): string => `var(--${toneOf(data.state ?? '')})`;

/** It fills its parent, which needs a height. */
export function Canvas(props: ReactFlowProps<StepNode> & { nodes: StepNode[] }): ReactNode {
  const isLarge = props.nodes.length >= LARGE_GRAPH;
  const titles = new Map(props.nodes.map(({ id, data }) => [id, titleOf(data)]));
  // Without this, a screen reader would name a link by the ids of its ends.
  const edges =
    props.edgesFocusable === false
      ? props.edges
      : props.edges?.map((edge) => ({
          ...edge,
          ariaLabel: `${titles.get(edge.source)} to ${titles.get(edge.target)}`,
        }));
  return (
    <ReactFlow
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      fitView
      fitViewOptions={FIT}
      minZoom={0.03}
      onlyRenderVisibleElements={isLarge}
      {...props}
      edges={edges}
    >
      <Background />
      {props.children}
      <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" />
      {isLarge && <MiniMap<StepNode> pannable zoomable nodeColor={colorOf} />}
    </ReactFlow>
  );
}
