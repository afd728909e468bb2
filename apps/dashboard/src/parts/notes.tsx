import { Box, Skeleton, Stack, Text } from '@mantine/core';
import { describeError } from '@millrace/contracts';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Tone } from './state.js';

export function Note({
  tone,
  title,
  children,
}: {
  tone: Tone;
  title?: string;
  children: ReactNode;
}): ReactNode {
  return (
    <div className="note" data-tone={tone}>
      {title && (
        <Text size="sm" fw={600}>
          {title}
        </Text>
      )}
      {typeof children === 'string' ? <Folded text={children} /> : children}
    </div>
  );
}

const MOST_LINES = 4;

/** A stack trace shows its first line, and opens to the rest. */
function Folded({ text }: { text: string }): ReactNode {
  const [first, ...rest] = text.split('\n');
  if (rest.length < MOST_LINES) return text;
  return (
    <details>
      <summary>{first}</summary>
      <div className="mono">{rest.join('\n')}</div>
    </details>
  );
}

export function ErrorNote({ error }: { error: unknown }): ReactNode {
  return (
    !!error && (
      <div role="alert">
        <Note tone="bad">{describeError(error)}</Note>
      </div>
    )
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <Stack align="center" gap={4} px="md" py="lg" ta="center">
      <Text size="sm" fw={500}>
        {title}
      </Text>
      <Box c="dimmed">{children}</Box>
    </Stack>
  );
}

/** A placeholder, then the data. If a later read fails, the error stands above what was last known. */
export function Loaded<Data>({
  from: { data, error },
  children,
}: {
  from: UseQueryResult<Data>;
  children(data: Data): ReactNode;
}): ReactNode {
  return (
    <>
      {error && (
        <Box p="sm">
          <ErrorNote error={error} />
        </Box>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <Stack p="md" gap="sm" aria-busy>
          {['70%', '90%', '55%'].map((width) => (
            <Skeleton key={width} h={14} w={width} />
          ))}
        </Stack>
      )}
    </>
  );
}
