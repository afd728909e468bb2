import type { DefinitionSummary } from '@millrace/client';
import { Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { DialogAction } from '../parts/action.js';
import { onDemand } from '../parts/on-demand.js';

const LaunchForm = onDemand(() => import('./launch-form.js'));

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
      {(close) => <LaunchForm task={task} close={close} />}
    </DialogAction>
  );
}
