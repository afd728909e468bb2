import { type ExecutionResource, isFinal, type LaunchReceipt } from '@millrace/client';
import { Repeat, RotateCcw, Square } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { Action, notify, RiskyAction } from '../parts/action.js';
import { pathTo } from '../parts/links.js';
import { client } from '../server/client.js';

/** An operator who asks for a run would rather have it wait than be refused. */
export const QUEUE = { whenFull: 'queue' } as const;

/** Opens the execution that a launch made. */
export function useShowLaunch(): (receipt: LaunchReceipt) => void {
  const navigate = useNavigate();
  return ({ executionId, warnings }) => {
    for (const warning of warnings) notify(warning, 'yellow');
    void navigate(pathTo('executions', executionId));
  };
}

/** Whether it can go on from where it ended, rather than begin again. */
function isResumable({ state, composed, jobExecutionIds }: ExecutionResource): boolean {
  return state !== 'completed' && (composed || jobExecutionIds.length > 0);
}

export function ExecutionActions({ of: execution }: { of: ExecutionResource }): ReactNode {
  const show = useShowLaunch();
  const { executionId, taskName, state, supervised } = execution;
  if (!supervised) return null;
  if (!isFinal(state)) {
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
  return (
    <>
      <RunAgain of={execution} how="relaunch" onLaunched={show} />
      {isResumable(execution) && (
        <RunAgain primary of={execution} how="restart" onLaunched={show} />
      )}
    </>
  );
}

interface RunAgainProps {
  of: ExecutionResource;
  /** Default: a restart where there can be one. */
  how?: 'restart' | 'relaunch';
  onLaunched?(receipt: LaunchReceipt): void;
  primary?: boolean;
  small?: boolean;
}

export function RunAgain({
  of: execution,
  how = isResumable(execution) ? 'restart' : 'relaunch',
  onLaunched,
  ...look
}: RunAgainProps): ReactNode {
  if (!execution.supervised) return null;
  const button = {
    ...look,
    ...(how === 'restart'
      ? { label: 'Restart', icon: RotateCcw }
      : { label: 'Relaunch', icon: Repeat }),
    role: 'DEPLOY',
    run: () => client.executions[how](execution.executionId, QUEUE).then(onLaunched),
  } as const;
  if (execution.state !== 'lost') return <Action {...button} />;
  return (
    <RiskyAction
      {...button}
      title={`${button.label} a lost execution?`}
      consequence="Its launcher is out of reach, so it may still be running. The work could then be done twice."
    />
  );
}
