import {
  type GraphPlan,
  isFinal,
  type RunProgressResource,
  type RunStepResource,
} from '@millrace/contracts';
import { childDefinitions, parseTask, stepExitStatus } from '@millrace/dsl';
import { maskedDsl } from '@millrace/launch';
import { type Execution, type Queryable, readGraph, type StepWithChild } from '@millrace/store';

/** Where each step of a run stands, in the order of the definition's text. */
export async function readRunProgress(
  db: Queryable,
  { id, name, plan, state }: Execution & { plan: GraphPlan },
): Promise<RunProgressResource> {
  const seen = await readGraph(db, id);
  const recorded = new Map(seen?.steps.map((each) => [each.step.label, each]));
  const current = seen?.state ?? state;
  return {
    executionId: id,
    state: current,
    dslText: maskedDsl({ name, dsl: plan.dsl }),
    steps: childDefinitions(name, parseTask(name, plan.dsl)).map((child) => ({
      label: child.label,
      taskName: child.name,
      ...standing(recorded.get(child.label), isFinal(current)),
    })),
  };
}

function standing(
  recorded: StepWithChild | undefined,
  isOver: boolean,
): Omit<RunStepResource, 'label' | 'taskName'> {
  const { step, child } = recorded ?? {};
  const withoutChild = step?.status === 'COMPLETED' ? 'completed' : 'failed';
  return {
    state: step ? (child?.state ?? withoutChild) : isOver ? 'skipped' : 'waiting',
    executionId: step?.childId ?? null,
    carriedOver: step?.stepExecutionId === null,
    attempt: child?.attempt ?? null,
    startTime: child?.startedAt?.toISOString() ?? null,
    endTime: child?.endedAt?.toISOString() ?? null,
    exitCode: child?.exitCode ?? step?.outcome?.exitCode ?? null,
    exitStatus: step?.outcome && !step.outcome.unknown ? stepExitStatus(step.outcome) : null,
    reason: step?.reason ?? child?.reason ?? null,
  };
}
