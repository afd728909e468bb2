import type { StepOutcome } from '@millrace/dsl';
import type { GraphStep } from '@millrace/store';

/** A run's steps by label, and beside them their outcomes in the form that routing takes. */
export class RunSteps {
  readonly outcomes = new Map<string, StepOutcome>();
  readonly running = new Map<string, GraphStep>();
  private readonly byLabel = new Map<string, GraphStep>();

  constructor(steps: GraphStep[] = []) {
    for (const step of steps) this.set(step);
  }

  get(label: string): GraphStep | undefined {
    return this.byLabel.get(label);
  }

  all(): GraphStep[] {
    return [...this.byLabel.values()];
  }

  set(step: GraphStep): void {
    this.byLabel.set(step.label, step);
    this.outcomes.set(step.label, step.outcome ?? 'running');
    if (step.outcome) this.running.delete(step.label);
    else this.running.set(step.label, step);
  }

  delete(label: string): void {
    for (const map of [this.byLabel, this.outcomes, this.running]) map.delete(label);
  }
}
