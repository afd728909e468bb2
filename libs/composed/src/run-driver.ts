import { isFinal } from '@millrace/contracts';
import type { Planner } from '@millrace/launch';
import { type Database, type GraphStep, readGraph } from '@millrace/store';
import { beginQueuedRun } from './begin-run.js';
import { decide } from './decide.js';
import { type OutputsOf, planStep } from './plan-step.js';
import { Overtaken, recordTurn } from './record-turn.js';
import { loadRun, type Run } from './run.js';

export interface RunnerContext {
  database: Database;
  planner: Planner;
}

/** `over`, or the milliseconds until the run needs a look even without news; null if it never does. */
export type Outlook = 'over' | number | null;

/**
 * Takes one run forward. It keeps a copy of what it has read, and each turn asks the store what has
 * changed since, so any number of drivers may work on a run, and any may be dropped at any time.
 */
export class RunDriver {
  private run: Run | undefined;
  private copiedTurn: number | undefined;

  constructor(
    private readonly context: RunnerContext,
    private readonly id: number,
  ) {}

  /** Does all that is due. Calls must not overlap. */
  async advance(): Promise<Outlook> {
    for (;;) {
      try {
        const outlook = await this.turn();
        if (outlook !== 'again') return outlook;
      } catch (error) {
        if (!(error instanceof Overtaken)) throw error;
      }
    }
  }

  private async turn(): Promise<Outlook | 'again'> {
    const { database, planner } = this.context;
    const seen = await readGraph(database.pool, this.id, this.copiedTurn);
    if (!seen || isFinal(seen.state)) return 'over';
    if (seen.state === 'queued') {
      await beginQueuedRun(database, this.id);
      return 'again';
    }
    const run = (this.run ??= await loadRun(database.pool, this.id));
    if (!run || seen.turn === null) return 'over';
    for (const { step } of seen.steps) run.steps.set(step);
    this.copiedTurn = seen.turn;

    const decision = decide(run.graph, run.steps, seen, seen.steps);
    const { changed, start, ending } = decision;
    if (changed.length === 0 && start.length === 0 && !ending) return nextLook(run, seen.now);

    const outputs = outputsOf(run, decision.ended);
    const planned = await Promise.all(
      start.map((label) => planStep(planner, database.pool, run, label, outputs)),
    );
    const begun = await database.transaction((tx) => recordTurn(tx, run, seen, decision, planned), {
      hot: true,
    });
    if (ending) return 'over';
    for (const step of [...changed, ...begun]) run.steps.set(step);
    this.copiedTurn = seen.turn + 1;
    // A step that was refused has no child whose end would wake anyone.
    return begun.some(({ outcome }) => outcome) ? 'again' : nextLook(run, seen.now);
  }
}

function outputsOf({ steps }: Run, justEnded: GraphStep[]): OutputsOf {
  const ended = new Map(justEnded.map((step) => [step.label, step]));
  return (label) => (ended.get(label) ?? steps.get(label))?.outcome?.outputs ?? {};
}

function nextLook({ graph: { options }, steps }: Run, now: Date): number | null {
  if (!options.maxWaitMs && !options.maxStartWaitMs) return null;
  let ms = Infinity;
  for (const { deadline } of steps.running.values())
    if (deadline) ms = Math.min(ms, deadline.getTime() - now.getTime());
  return ms === Infinity ? null : Math.max(ms, 1);
}
