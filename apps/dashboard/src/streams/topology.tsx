import type { AppStatusResource, InstanceStatusResource } from '@millrace/client';
import { appLabel, type GraphNode, parseStream, type TaskGraph } from '@millrace/dsl';
import { type ReactNode, useMemo } from 'react';
import { GraphView, type Marks } from '../graph/graph-view.js';

export function instancesOf(app: AppStatusResource): InstanceStatusResource[] {
  return app.instances._embedded.appInstanceStatusResourceList;
}

function topologyOf(dslText: string): TaskGraph {
  const { source, apps, sink } = parseStream('stream', dslText);
  const chain: Omit<GraphNode, 'id'>[] = [
    ...(source ? [{ name: `:${source.name}` }] : []),
    ...apps.map((app) => ({ name: app.name, metadata: { label: appLabel(app) } })),
    ...(sink ? [{ name: `:${sink.name}` }] : []),
  ];
  const nodes = chain.map((node, index) => ({ ...node, id: String(index) }));
  const isWired = apps.every(({ type }) => type !== 'app');
  return {
    nodes,
    links: isWired ? nodes.slice(1).map(({ id }, index) => ({ from: String(index), to: id })) : [],
  };
}

export function Topology({
  dslText,
  apps,
  onSelect,
}: {
  dslText: string;
  apps: AppStatusResource[];
  onSelect(label: string): void;
}): ReactNode {
  const graph = useMemo(() => topologyOf(dslText), [dslText]);
  const marks = useMemo<Marks>(
    () =>
      new Map(
        apps.map((app) => {
          const instances = instancesOf(app);
          const up = instances.filter(({ state }) => state === 'deployed').length;
          return [
            app.name,
            { state: app.state, detail: `${app.state}, ${up} of ${instances.length} up` },
          ];
        }),
      ),
    [apps],
  );
  return <GraphView key={dslText} graph={graph} marks={marks} onSelect={onSelect} />;
}
