import { Button, Stack, Text, TextInput } from '@mantine/core';
import { GripVertical } from 'lucide-react';
import { type ReactNode, useState } from 'react';

export const DRAGGED_NODE = 'application/x-millrace-node';

const CONTROLS = {
  SYNC: 'Waits for all branches of a split',
  $END: 'A transition to it ends the run as completed',
  $FAIL: 'A transition to it ends the run as failed',
};

export function Palette({ apps, onAdd }: { apps: string[]; onAdd(name: string): void }): ReactNode {
  const [search, setSearch] = useState('');
  const item = (name: string, title = name): ReactNode => (
    <Button
      key={name}
      variant="default"
      size="xs"
      justify="flex-start"
      style={{ flexShrink: 0, cursor: 'grab' }}
      leftSection={<GripVertical size={13} />}
      title={title}
      draggable
      onDragStart={({ dataTransfer }) => dataTransfer.setData(DRAGGED_NODE, name)}
      onClick={() => onAdd(name)}
    >
      {name}
    </Button>
  );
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
          .map((name) => item(name))}
      </Stack>
      <Text size="xs" c="dimmed">
        Control nodes
      </Text>
      {Object.entries(CONTROLS).map(([name, title]) => item(name, title))}
    </Stack>
  );
}
