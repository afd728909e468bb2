import { Group } from '@mantine/core';
import type { FiringResource } from '@millrace/client';
import type { ReactNode } from 'react';
import { ExecutionLink } from '../parts/links.js';
import { State } from '../parts/state.js';

export function Outcome({
  of: { state, executionState, executionId, overdue },
}: {
  of: FiringResource;
}): ReactNode {
  return (
    <Group gap={6} wrap="nowrap">
      <State state={executionState ?? state} />
      {overdue && <State state="overdue" />}
      <ExecutionLink id={executionId} />
    </Group>
  );
}
