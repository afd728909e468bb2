import { Group, Text, ThemeIcon } from '@mantine/core';
import { Waves } from 'lucide-react';
import type { ReactNode } from 'react';

export function Brand(): ReactNode {
  return (
    <Group component="span" gap="xs" wrap="nowrap">
      <ThemeIcon component="span">
        <Waves size={18} />
      </ThemeIcon>
      <Text component="span" fw={700} size="lg">
        Millrace
      </Text>
    </Group>
  );
}
