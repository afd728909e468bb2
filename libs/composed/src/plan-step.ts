import { findResumableJob } from '@millrace/batch-store';
import {
  PLATFORM_NAME_PROPERTY,
  type ProcessPlan,
  RESTART_JOB_VARIABLE,
} from '@millrace/contracts';
import {
  checkKeepsCommand,
  invalidLaunch,
  placeholderNames,
  type Planner,
  relaxed,
} from '@millrace/launch';
import type { NewExecution, Queryable } from '@millrace/store';
import { reasonOfRefusal } from './errors.js';
import type { Child } from './graph.js';
import type { Run } from './run.js';

/** What reaches a child was checked against the rights of whoever launched its run. */
const RUNNER = { name: 'composed-task-runner', mayDefine: true };
const OUTPUT = /^outputs\.(?<label>[^.]+)\.(?<key>.+)$/s;

/** Empty for a step that has not ended. */
export type OutputsOf = (label: string) => Record<string, string>;

export type PlannedStep = { label: string } & (
  | { execution: NewExecution; ignoreExitMessage: boolean; refusal?: undefined }
  | { execution?: undefined; ignoreExitMessage?: undefined; refusal: string }
);

/** Plans a step's child from the run's own copy of the definition and the apps. */
export async function planStep(
  planner: Planner,
  db: Queryable,
  run: Run,
  label: string,
  outputsOf: OutputsOf,
): Promise<PlannedStep> {
  const { children, inputs, plan, options } = run.graph;
  const { name, dsl, app } = children.get(label) as Child;
  const { saved, launch, args } = inputs.of(label);
  const written = [app.args, saved, launch].flatMap((properties) => Object.values(properties));
  const unfinished = run.unfinishedChildren.get(label);
  const resumedJob = unfinished && (await findResumableJob(db, unfinished));
  try {
    const { execution } = await planner.plan(
      {
        request: {
          name,
          args,
          deploymentProps: launch,
          idempotencyKey: `millrace-step-of-${run.id}`,
          correlationId: run.correlationId,
        },
        caller: RUNNER,
        parentId: run.id,
        placeholders: { ...plan.placeholders, ...outputsNamedIn(written, outputsOf) },
        env: { ...plan.env, ...(resumedJob && { [RESTART_JOB_VARIABLE]: String(resumedJob) }) },
      },
      {
        name,
        dsl,
        revision: plan.revision,
        description: '',
        properties: { ...saved, [PLATFORM_NAME_PROPERTY]: options.platform?.value ?? run.platform },
        appName: app.name,
        parentName: run.graph.name,
        appVersions: run.appVersions.get(app.name) ?? [],
      },
    );
    const process = execution.plan as ProcessPlan;
    if (!plan.mayDefine) {
      // The launch's own check could not see which step these would reach.
      const account = planner.platform(execution.platform);
      checkKeepsCommand(process, account);
      if (options.platform && options.platform.source !== 'saved')
        planner.checkSameUser(account, run.platform);
    }
    requireOutputs(process);
    return { label, execution, ignoreExitMessage: ignoresExitMessage(process) };
  } catch (error) {
    return { label, refusal: reasonOfRefusal(error) };
  }
}

function outputsNamedIn(values: string[], outputsOf: OutputsOf): Record<string, string> {
  const found = values.flatMap(placeholderNames).flatMap((name): [string, string][] => {
    const { label = '', key = '' } = OUTPUT.exec(name)?.groups ?? {};
    const outputs = outputsOf(label);
    return Object.hasOwn(outputs, key) ? [[name, outputs[key] ?? '']] : [];
  });
  return Object.fromEntries(found);
}

function requireOutputs({ appProperties, placeholders = {} }: ProcessPlan): void {
  for (const [property, { value }] of Object.entries(appProperties)) {
    for (const name of placeholderNames(value)) {
      const { label, key } = OUTPUT.exec(name)?.groups ?? {};
      if (!label || Object.hasOwn(placeholders, name)) continue;
      throw invalidLaunch(
        `Its property "${property}" needs \${${name}}, but no step "${label}" has ended with an output "${key}".`,
        `That step must come first, and write ${key}=<value> to the file $MILLRACE_OUTPUTS_FILE.`,
      );
    }
  }
}

function ignoresExitMessage({ appProperties, args }: ProcessPlan): boolean {
  const pairs = [
    ...Object.entries(appProperties).map(([key, { value }]) => [key, value]),
    ...args.map((argument) => argument.split('=', 2)),
  ];
  const [, value] =
    pairs.findLast(([key = '']) => /(^|\.)ignoreexitmessage$/.test(relaxed(key))) ?? [];
  return value?.trim().toLowerCase() === 'true';
}
