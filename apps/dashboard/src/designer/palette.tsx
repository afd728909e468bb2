import { Button, Portal, Stack, Text, TextInput } from '@mantine/core';
import type { XYPosition } from '@xyflow/react';
import { GripVertical } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';

const CONTROLS = {
  SYNC: 'Waits for all branches of a split',
  $END: 'A transition to it ends the run as completed',
  $FAIL: 'A transition to it ends the run as failed',
};

/** A hand that moves less than this is clicking. */
const DRAG_PX = 6;

interface Handlers {
  onAdd(name: string): void;
  /** `at` is a place in the window. */
  onDrop(name: string, at: XYPosition): void;
}

export function Palette({ apps, ...handlers }: Handlers & { apps: string[] }): ReactNode {
  const [search, setSearch] = useState('');
  return (
    <Stack w={190} p="xs" gap={6} role="group" aria-label="Palette">
      <TextInput
        type="search"
        size="xs"
        aria-label="Find an app"
        placeholder="Find an app"
        value={search}
        onChange={({ target }) => setSearch(target.value)}
      />
      <Stack gap={6} flex={1} className="scrolls">
        {apps
          .filter((name) => name.toLowerCase().includes(search.toLowerCase()))
          .map((name) => (
            <Item key={name} name={name} title={name} {...handlers} />
          ))}
      </Stack>
      <Text size="xs" c="dimmed">
        Control nodes
      </Text>
      {Object.entries(CONTROLS).map(([name, title]) => (
        <Item key={name} name={name} title={title} {...handlers} />
      ))}
    </Stack>
  );
}

/** Dragged by pointer events, which serve a finger as well as a mouse. */
function Item({
  name,
  title,
  onAdd,
  onDrop,
}: Handlers & { name: string; title: string }): ReactNode {
  const start = useRef<XYPosition>({ x: 0, y: 0 });
  const [ghost, setGhost] = useState<XYPosition>();
  const isFar = (x: number, y: number): boolean =>
    Math.hypot(x - start.current.x, y - start.current.y) > DRAG_PX;
  return (
    <>
      <Button
        variant="default"
        size="xs"
        justify="flex-start"
        title={title}
        leftSection={<GripVertical size={13} />}
        style={{ flexShrink: 0, cursor: 'grab', touchAction: 'pan-y' }}
        onPointerDown={({ currentTarget, pointerId, clientX: x, clientY: y }) => {
          currentTarget.setPointerCapture(pointerId);
          start.current = { x, y };
        }}
        onPointerMove={({ currentTarget, pointerId, clientX: x, clientY: y }) => {
          if (currentTarget.hasPointerCapture(pointerId) && isFar(x, y)) setGhost({ x, y });
        }}
        onPointerUp={({ currentTarget, pointerId, clientX: x, clientY: y }) => {
          if (currentTarget.hasPointerCapture(pointerId) && isFar(x, y)) onDrop(name, { x, y });
        }}
        onLostPointerCapture={() => setGhost(undefined)}
        // A click by keyboard has a count of 0, and no place.
        onClick={({ detail, clientX, clientY }) =>
          (detail === 0 || !isFar(clientX, clientY)) && onAdd(name)
        }
      >
        {name}
      </Button>
      {ghost && (
        <Portal>
          <div className="step dragged" style={{ left: ghost.x, top: ghost.y }}>
            <strong>{name}</strong>
          </div>
        </Portal>
      )}
    </>
  );
}
