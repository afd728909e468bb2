import { Paper, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Tone } from '../parts/state.js';

interface FigureProps {
  label: string;
  value: number | undefined;
  /** Applies when there is any. */
  tone: Tone;
  path: string;
}

export function Figure({ label, value, tone, path }: FigureProps): ReactNode {
  return (
    <Paper component={Link} to={path} px="md" py="sm" c="inherit" className="mantine-focus-auto">
      <Text size="sm" c="dimmed">
        {label}
      </Text>
      <Text fz={28} lh={1.2} fw={600} c={value ? `var(--${tone})` : undefined}>
        {value?.toLocaleString() ?? '–'}
      </Text>
    </Paper>
  );
}
