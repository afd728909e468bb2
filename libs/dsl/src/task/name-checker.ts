import { type DslProblem, problemAt, quoted } from '../syntax/dsl-error.js';
import type { Token } from '../syntax/tokeniser.js';

/** Is told of labels, apps and references in text order, and collects what is wrong with them. */
export class NameChecker {
  private readonly labels = new Set<string>();
  private readonly unlabelledApps = new Set<string>();
  private readonly references: { label: string; position: number }[] = [];
  private readonly found: DslProblem[] = [];

  unlabelledSequence(position: number): void {
    this.found.push(problemAt(158, position, 'A secondary sequence must start with a label.'));
  }

  splitLabel(label: Token): void {
    if (this.labels.has(label.value)) this.report(159, label, 'is already used as a label.');
    this.labels.add(label.value);
  }

  appLabel(label: Token): void {
    this.splitLabel(label);
    if (this.unlabelledApps.has(label.value)) {
      this.report(164, label, 'cannot be a label: an earlier app without a label has that name.');
    }
  }

  unlabelledApp(name: Token): void {
    if (this.labels.has(name.value)) {
      this.report(165, name, 'is already used as a label, so this app needs a label of its own.');
    }
    if (this.unlabelledApps.has(name.value)) {
      this.report(166, name, 'is already used without a label, so this use needs one.');
    }
    this.unlabelledApps.add(name.value);
  }

  reference(label: string, position: number): void {
    this.references.push({ label, position });
  }

  problems(): DslProblem[] {
    const dangling = this.references
      .filter(({ label }) => !this.labels.has(label))
      .map(({ label, position }) =>
        problemAt(160, position, `This transition leads to ${quoted(label)}, which is no label.`),
      );
    return [...this.found, ...dangling];
  }

  private report(code: number, name: Token, complaint: string): void {
    this.found.push(problemAt(code, name.start, `${quoted(name.value)} ${complaint}`));
  }
}
