import { quoted } from '../syntax/dsl-error.js';
import type { TaskDefinition } from '../task/definition.js';
import { asCompiled, type CompiledFlow, type FlowNode } from './compile-flow.js';
import { type StepEnd, stepExitStatus } from './exit-status.js';

/** `running` stands for any step that was started and has not ended, a queued one too. */
export type StepOutcome = 'running' | StepEnd;

/** By label. A step that has not been started is absent. */
export type Outcomes = ReadonlyMap<string, StepOutcome>;

export interface RouteOptions {
  /** The most branches, and so steps, that run at once: `split-thread-core-pool-size`. */
  maxRunning?: number;
}

export interface FlowFailure {
  /** The step that failed, or whose transition led to `$FAIL`. */
  label: string;
  reason: string;
}

export type FlowResult =
  | { status: 'COMPLETED' }
  /** Names the first failure; a split can have several. */
  | (FlowFailure & { status: 'FAILED'; failures: FlowFailure[] });

export interface Routing {
  /** The labels of the steps to start now. */
  start: string[];
  /** Every failed step that routing has gone on from, in this call or an earlier one. */
  abandoned: string[];
  /** Present when nothing runs and nothing is left to start. */
  result?: FlowResult;
}

// What a node's chain comes to, from that node on. A verdict of 0 or more is the index of the node
// that the chain leaves for. The order matters: a split's verdict is the least of its branches'.
const UNFINISHED = -2;
const FAILED = -1;
const COMPLETED = 2 ** 30 - 1;

const NOWHERE = -1;

// What happened at a node itself, if anything of note.
const NOT_STARTED = 1;
const FAILED_HERE = 2;
const TOOK_TRANSITION = 3;
const FAILURE_HANDLED = 4;

/**
 * Decides what a run does next, from nothing but its outcomes so far. The same outcomes give the
 * same answer, so a repeated message starts nothing twice.
 */
export function route(
  definition: TaskDefinition | CompiledFlow,
  outcomes: Outcomes,
  { maxRunning = Infinity }: RouteOptions = {},
): Routing {
  if (!(maxRunning >= 1)) throw new RangeError(`maxRunning is ${maxRunning}; the least is 1.`);
  const survey = new Survey(asCompiled(definition), outcomes);
  const { ready, abandoned, deadEnds } = survey.follow();
  if (ready.length > 0 || survey.running > 0) {
    return { start: ready.slice(0, Math.max(0, maxRunning - survey.running)), abandoned };
  }
  const failures = deadEnds.map((deadEnd) => explain(deadEnd, outcomes));
  const [first] = failures;
  const result: FlowResult = first
    ? { status: 'FAILED', ...first, failures }
    : { status: 'COMPLETED' };
  return { start: [], abandoned, result };
}

/** The failures that these outcomes already hold, however the remaining steps end. */
export function failuresSoFar(flow: CompiledFlow, outcomes: Outcomes): FlowFailure[] {
  return new Survey(flow, outcomes).follow().deadEnds.map((deadEnd) => explain(deadEnd, outcomes));
}

interface DeadEnd {
  node: FlowNode;
  /** The last step on the way here that took a transition. */
  turnedAt: FlowNode | undefined;
}

interface Progress {
  ready: string[];
  abandoned: string[];
  deadEnds: DeadEnd[];
}

/** Two passes without recursion: judge every node from the last back, then follow the run's path. */
class Survey {
  running = 0;
  // All by node index.
  private readonly verdicts: Int32Array;
  /** The node that `&&` or a transition led to. */
  private readonly onward: Int32Array;
  /** The node of the same chain at which the run came back from an inner one. */
  private readonly landings: Int32Array;
  private readonly events: Uint8Array;

  constructor(
    private readonly flow: CompiledFlow,
    outcomes: Outcomes,
  ) {
    const count = flow.nodes.length;
    this.verdicts = new Int32Array(count);
    this.onward = new Int32Array(count).fill(NOWHERE);
    this.landings = new Int32Array(count).fill(NOWHERE);
    this.events = new Uint8Array(count);
    for (let index = count - 1; index >= 0; index--) {
      this.verdicts[index] = this.judge(flow.nodes[index] as FlowNode, outcomes);
    }
  }

  follow(): Progress {
    const { nodes, start } = this.flow;
    const progress: Progress = { ready: [], abandoned: [], deadEnds: [] };
    const visited = new Uint8Array(nodes.length);
    // Depth first, so that under a cap a branch that has begun goes on before the next begins.
    const stack = [start];
    const turns: (FlowNode | undefined)[] = [undefined];
    const visitLater = (index: number | undefined, turnedAt: FlowNode | undefined): void => {
      if (index === undefined || index === NOWHERE) return;
      stack.push(nodes[index] as FlowNode);
      turns.push(turnedAt);
    };
    for (let node = stack.pop(); node; node = stack.pop()) {
      let turnedAt = turns.pop();
      if (visited[node.index]) continue;
      visited[node.index] = 1;
      const event = this.events[node.index];
      if (event === NOT_STARTED) progress.ready.push(node.label);
      if (event === FAILED_HERE) progress.deadEnds.push({ node, turnedAt });
      if (event === FAILURE_HANDLED) progress.abandoned.push(node.label);
      if (event === FAILURE_HANDLED || event === TOOK_TRANSITION) turnedAt = node;

      visitLater(this.landings[node.index], turnedAt);
      visitLater(this.onward[node.index], turnedAt);
      for (let branch = node.branches.length - 1; branch >= 0; branch--) {
        visitLater(node.branches[branch]?.index, turnedAt);
      }
    }
    return progress;
  }

  private judge(node: FlowNode, outcomes: Outcomes): number {
    switch (node.kind) {
      case 'step':
        return this.judgeStep(node, outcomes.get(node.label));
      case 'split':
        return this.judgeSplit(node);
      case 'end':
        return COMPLETED;
      case 'fail':
        return this.failAt(node);
    }
  }

  private judgeStep(step: FlowNode, outcome: StepOutcome | undefined): number {
    if (outcome === undefined) this.events[step.index] = NOT_STARTED;
    else if (outcome === 'running') this.running++;
    else return this.judgeEnded(step, outcome);
    return UNFINISHED;
  }

  private judgeEnded(step: FlowNode, end: StepEnd): number {
    if (end.unknown) return this.failAt(step);
    const status = stepExitStatus(end);
    const exit = step.conditions?.choose(end.exitCode, status);
    if (!exit) {
      // A step with transitions is expected to have messages of its own, so only its code counts.
      const succeeded = step.conditions ? end.exitCode === 0 : status === 'COMPLETED';
      return succeeded ? this.goOn(step, step.next) : this.failAt(step);
    }
    const runsMore = exit.to.kind === 'step' || exit.to.kind === 'split';
    this.events[step.index] = end.exitCode !== 0 && runsMore ? FAILURE_HANDLED : TOOK_TRANSITION;
    return exit.leaves ? exit.to.index : this.goOn(step, exit.to);
  }

  private judgeSplit(split: FlowNode): number {
    let verdict = COMPLETED;
    for (const branch of split.branches) verdict = Math.min(verdict, this.verdictOf(branch));
    return verdict === COMPLETED ? this.goOn(split, split.next) : this.land(split, verdict);
  }

  private goOn(node: FlowNode, next: FlowNode | undefined): number {
    if (!next) return COMPLETED;
    this.onward[node.index] = next.index;
    return this.land(node, this.verdictOf(next));
  }

  /** Takes up a verdict that leaves for this node's chain, and passes any other on. */
  private land(node: FlowNode, verdict: number): number {
    if (verdict < 0 || verdict === COMPLETED) return verdict;
    const target = this.flow.nodes[verdict] as FlowNode;
    if (target.chain !== node.chain) return verdict;
    this.landings[node.index] = target.index;
    return this.verdictOf(target);
  }

  private failAt(node: FlowNode): number {
    this.events[node.index] = FAILED_HERE;
    return FAILED;
  }

  private verdictOf(node: FlowNode): number {
    return this.verdicts[node.index] ?? UNFINISHED;
  }
}

function explain({ node, turnedAt }: DeadEnd, outcomes: Outcomes): FlowFailure {
  const { label } = node.kind === 'fail' ? (turnedAt ?? node) : node;
  const end = outcomes.get(label);
  if (end === undefined || end === 'running') return { label, reason: 'The run reached $FAIL.' };
  if (end.unknown) return { label, reason: `The outcome of step "${label}" is unknown.` };
  const code = end.exitCode === null ? 'no exit code' : `exit code ${end.exitCode}`;
  const ended = `Step "${label}" ended with ${code} and exit status ${quoted(stepExitStatus(end))}`;
  if (node.kind === 'fail') return { label, reason: `${ended}, which led to $FAIL.` };
  if (node.conditions) return { label, reason: `${ended}, which none of its transitions matches.` };
  const rule = end.exitCode === 0 ? ', but a step without transitions must end as COMPLETED' : '';
  return { label, reason: `${ended}${rule}.` };
}
