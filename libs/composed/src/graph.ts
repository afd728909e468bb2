import type { GraphPlan } from '@millrace/contracts';
import {
  type ChildDefinition,
  childDefinitions,
  type CompiledFlow,
  compileFlow,
  isTerminal,
  parseTask,
  type TaskApp,
} from '@millrace/dsl';
import { type RunnerOptions, runnerOptions } from './runner-options.js';
import { StepInputs } from './step-inputs.js';

export type Child = ChildDefinition & { app: TaskApp };

/** All that follows from a run's plan. It never changes, so it is worked out once. */
export interface Graph {
  name: string;
  plan: GraphPlan;
  flow: CompiledFlow;
  /** By label. */
  children: Map<string, Child>;
  options: RunnerOptions;
  inputs: StepInputs;
}

/** Throws a `MillraceError` if the plan cannot be run. */
export function graphOf(name: string, plan: GraphPlan): Graph {
  const definition = parseTask(name, plan.dsl);
  const apps = definition.apps.filter((app) => !isTerminal(app));
  const children = new Map(
    childDefinitions(name, definition).map((child, index) => [
      child.label,
      { ...child, app: apps[index] as TaskApp },
    ]),
  );
  const options = runnerOptions(plan);
  const inputs = new StepInputs(name, children, plan, options);
  return { name, plan, flow: compileFlow(definition), children, options, inputs };
}
