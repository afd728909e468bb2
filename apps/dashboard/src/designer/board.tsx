import { Box, Button, Flex, Paper } from '@mantine/core';
import { Panel, useReactFlow } from '@xyflow/react';
import { WandSparkles } from 'lucide-react';
import { type DragEvent, type ReactNode, useEffect, useMemo } from 'react';
import { Canvas, FIT } from '../graph/canvas.js';
import { Note } from '../parts/notes.js';
import type { Design } from './design.js';
import { isFixed, withLastStep, withLink, withNode, without } from './edits.js';
import { Inspector } from './inspector.js';
import { DRAGGED_NODE, Palette } from './palette.js';

/** How the DSL library names a node in its messages. */
const NODE_ID = / \(id "([^"]+)"\)/g;

export function Board({ design, apps }: { design: Design; apps: string[] }): ReactNode {
  const { drawing, problem, layouts, edit, touch, arrange } = design;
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

  function drop(event: DragEvent): void {
    event.preventDefault();
    const name = event.dataTransfer.getData(DRAGGED_NODE);
    const { x, y } = screenToFlowPosition({ x: event.clientX, y: event.clientY });
    if (name) edit((last) => withNode(last, name, { x: x - 50, y: y - 20 }));
  }

  function add(name: string): void {
    edit((last) => (name.startsWith('$') ? withNode(last, name) : withLastStep(last, name)));
    arrange();
  }

  return (
    <Paper style={{ overflow: 'auto' }}>
      <Flex h="max(420px, 100vh - 420px)" miw={760}>
        <Palette apps={apps} onAdd={add} />
        <Box flex={1} role="region" aria-label="Graph">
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
              const ids = [...nodes, ...edges].map(({ id }) => id);
              if (!nodes.some(isFixed)) edit((last) => without(last, ids));
              return false;
            }}
            onDragOver={(event) => event.preventDefault()}
            onDrop={drop}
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
