import { Textarea, type TextareaProps } from '@mantine/core';
import type { ReactNode } from 'react';

export function LinesInput(props: TextareaProps): ReactNode {
  return (
    <Textarea
      autosize
      minRows={2}
      maxRows={12}
      spellCheck={false}
      styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)', fontSize: 13 } }}
      {...props}
    />
  );
}
