import type { AppVersion, GraphPlan } from '@millrace/contracts';
import { findGraphRun, type Queryable, readExecutions } from '@millrace/store';
import { type Graph, graphOf } from './graph.js';
import { RunSteps } from './run-steps.js';

/** A run that has begun. Only its steps change. */
export interface Run {
  id: number;
  jobExecutionId: number;
  platform: string;
  correlationId: string | null;
  graph: Graph;
  /** By app name. */
  appVersions: Map<string, AppVersion[]>;
  unfinishedChildren: Map<string, number>;
  steps: RunSteps;
}

/** Reads all but the steps. */
export async function loadRun(db: Queryable, id: number): Promise<Run | undefined> {
  const [[execution], stored] = await Promise.all([readExecutions(db, [id]), findGraphRun(db, id)]);
  if (!execution || !stored) return undefined;
  const appVersions = new Map<string, AppVersion[]>();
  for (const app of stored.appVersions)
    appVersions.set(app.name, [...(appVersions.get(app.name) ?? []), app]);
  return {
    id,
    jobExecutionId: stored.jobExecutionId,
    platform: execution.platform ?? '',
    correlationId: execution.correlationId,
    graph: graphOf(execution.name, execution.plan as GraphPlan),
    appVersions,
    unfinishedChildren: new Map(Object.entries(stored.unfinishedChildren)),
    steps: new RunSteps(),
  };
}
