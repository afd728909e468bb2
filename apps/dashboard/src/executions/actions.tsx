import type { ExecutionResource, LaunchReceipt } from '@millrace/client';
import { Repeat, Square } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { Action, notify, RiskyAction } from '../parts/action.js';
import { pathTo } from '../parts/links.js';
import { client } from '../server/client.js';

/** Opens the execution that a launch made. */
export function useShowLaunch(): (
  receipt: Pick<LaunchReceipt, 'executionId'> & { warnings?: string[] },
) => void {
  const navigate = useNavigate();
  return ({ executionId, warnings = [] }) => {
    for (const warning of warnings) notify(warning, 'yellow');
    void navigate(pathTo('executions', executionId));
  };
}

export function Stop({ of: { executionId, taskName } }: { of: ExecutionResource }): ReactNode {
  return (
    <RiskyAction
      label="Stop"
      role="DEPLOY"
      icon={Square}
      title={`Stop ${taskName} #${executionId}?`}
      consequence="It is asked to end, and is killed if it has not when its grace period is over."
      run={() => client.executions.stop(executionId)}
    />
  );
}

export function Relaunch({ of: { executionId } }: { of: ExecutionResource }): ReactNode {
  const show = useShowLaunch();
  return (
    <Action
      label="Relaunch"
      role="DEPLOY"
      icon={Repeat}
      run={() => client.executions.relaunch(executionId, { whenFull: 'queue' }).then(show)}
    />
  );
}

export function RunAgain({ of: { executionId } }: { of: ExecutionResource }): ReactNode {
  return (
    <Action
      small
      label="Relaunch"
      role="DEPLOY"
      icon={Repeat}
      run={() => client.executions.relaunch(executionId, { whenFull: 'queue' })}
    />
  );
}
