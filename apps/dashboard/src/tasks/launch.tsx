import type { DefinitionSummary } from '@millrace/client';
import { Skeleton } from '@mantine/core';
import { Play } from 'lucide-react';
import { lazy, type ReactNode, Suspense } from 'react';
import { DialogAction } from '../parts/action.js';

const LaunchForm = lazy(() => import('./launch-form.js'));

export function Launch({ task, small }: { task: DefinitionSummary; small?: boolean }): ReactNode {
  return (
    <DialogAction
      label="Launch"
      role="DEPLOY"
      icon={Play}
      small={small}
      primary={!small}
      title={`Launch ${task.name}`}
    >
      {(close) => (
        <Suspense fallback={<Skeleton h={300} />}>
          <LaunchForm task={task} close={close} />
        </Suspense>
      )}
    </DialogAction>
  );
}
