import { Text } from '@mantine/core';
import type { MessageResource } from '@millrace/client';
import type { ReactNode } from 'react';
import { printPairs } from '../parts/lines.js';
import { Mono } from '../parts/list.js';

const SUMMARY_LENGTH = 90;

/** Its beginning, which opens to show the headers and the whole body. */
export function MessageBody({ of: { headers, body } }: { of: MessageResource }): ReactNode {
  return (
    <details>
      <Text component="summary" size="xs" ff="monospace" truncate>
        {body.slice(0, SUMMARY_LENGTH) || '(empty)'}
      </Text>
      <Mono>{`${printPairs(headers)}\n\n${body}`.trimStart()}</Mono>
    </details>
  );
}
