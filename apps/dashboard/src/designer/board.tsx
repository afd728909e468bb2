import { Box, Button, Flex, Paper } from '@mantine/core';
import { Panel, useReactFlow, type XYPosition } from '@xyflow/react';
import { WandSparkles } from 'lucide-react';
import { type ReactNode, useEffect, useMemo, useRef } from 'react';
import { Canvas, FIT } from '../graph/canvas.js';
import { Note } from '../parts/notes.js';
import type { Design } from './design.js';
import { withLastStep, withLink, withNode, without } from './edits.js';
import { Inspector } from './inspector.js';
import { Palette } from './palette.js';

/** How the DSL library names a node in its messages. */
const NODE_ID = / \(id "([^"]+)"\)/g;

export function Board({ design, apps }: { design: Design; apps: string[] }): ReactNode {
  const { drawing, problem, layouts, edit, touch, arrange } = design;
  const canvas = useRef<HTMLDivElement>(null);
  const { screenToFlowPosition, fitView } = useReactFlow();
  useEffect(() => void fitView(FIT), [layouts, fitView]);

  const nodes = useMemo(() => {
    const blamed = [...(problem ?? '').matchAll(NODE_ID)].map(([, id]) => id);
    return drawing.nodes.map((node) =>
      blamed.includes(node.id)
        ? { ...node, data: { ...node.data, state: 'invalid', detail: '' } }
        : node,
    );
  }, [drawing.nodes, problem]);

  function drop(name: string, at: XYPosition): void {
    if (!canvas.current?.contains(document.elementFromPoint(at.x, at.y))) return;
    edit((last) => withNode(last, name, screenToFlowPosition(at)));
  }

  function add(name: string): void {
    edit((last) => (name.startsWith('$') ? withNode(last, name) : withLastStep(last, name)));
    arrange();
  }

  return (
    <Paper style={{ overflow: 'auto' }}>
      <Flex h="max(420px, 100vh - 420px)" miw={760}>
        <Palette apps={apps} onAdd={add} onDrop={drop} />
        <Box flex={1} ref={canvas} role="region" aria-label="Graph">
          <Canvas
            nodes={nodes}
            edges={drawing.edges}
            deleteKeyCode={['Delete', 'Backspace']}
            onNodesChange={(changes) =>
              touch((last) => ({ ...last, nodes: changes.applyTo(last.nodes) }))
            }
            onEdgesChange={(changes) =>
              touch((last) => ({ ...last, edges: changes.applyTo(last.edges) }))
            }
            onConnect={({ source, target }) => edit((last) => withLink(last, source, target))}
            onBeforeDelete={async ({ nodes, edges }) => {
              const ids = [...nodes, ...edges.filter(({ selected }) => selected)].map(
                ({ id }) => id,
              );
              edit((last) => without(last, ids));
              return false;
            }}
          >
            <Panel position="top-left" role="status" style={{ maxWidth: '70%' }}>
              {problem && <Note tone="doubtful">{problem.replace(NODE_ID, '')}</Note>}
            </Panel>
            <Panel position="top-right">
              <Button
                size="xs"
                variant="default"
                leftSection={<WandSparkles size={13} />}
                onClick={arrange}
              >
                Arrange
              </Button>
            </Panel>
          </Canvas>
        </Box>
        <Inspector design={design} />
      </Flex>
    </Paper>
  );
}
