import { BaseEdge, type Edge, type EdgeProps, type XYPosition } from '@xyflow/react';
import { memo, type ReactNode } from 'react';

/** The way round other nodes that the layout found, and where its ends were at the time. */
export interface Route {
  from: XYPosition;
  to: XYPosition;
  via: XYPosition[];
}

/** A handle stands a little out of its node. */
const HANDLE_PX = 12;

const isNear = (a: XYPosition, b: XYPosition): boolean =>
  Math.hypot(a.x - b.x, a.y - b.y) < HANDLE_PX;

export const RoutedEdge = memo(function RoutedEdge({
  sourceX,
  sourceY,
  targetX,
  targetY,
  data,
  label,
  markerEnd,
}: EdgeProps<Edge<{ route?: Route }>>): ReactNode {
  const [from, to] = [
    { x: sourceX, y: sourceY },
    { x: targetX, y: targetY },
  ];
  const route = data?.route;
  // Once an end has been dragged away, the route leads nowhere useful.
  const via = route && isNear(route.from, from) && isNear(route.to, to) ? route.via : [];
  let last = from;
  const curves = [...via, to].map((next) => {
    const bend = Math.abs(next.x - last.x) / 2;
    const curve = `C${last.x + bend},${last.y} ${next.x - bend},${next.y} ${next.x},${next.y}`;
    last = next;
    return curve;
  });
  const [start = from, end = to] = [via[0], via.at(-1)];
  return (
    <BaseEdge
      path={`M${from.x},${from.y} ${curves.join(' ')}`}
      markerEnd={markerEnd}
      label={label}
      labelX={(start.x + end.x) / 2}
      labelY={via[via.length >> 1]?.y ?? (from.y + to.y) / 2}
    />
  );
});
