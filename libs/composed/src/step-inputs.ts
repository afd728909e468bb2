import { type GraphPlan, parseArguments, parseProperties } from '@millrace/contracts';
import { checkLaunchOnly, invalidLaunch, routedArgument, secretNames } from '@millrace/launch';
import type { GivenOption, RunnerOptions } from './runner-options.js';

type Properties = Record<string, string>;

/** A step's share of its run's launch, in the form in which a single task takes it. */
export interface StepInput {
  saved: Properties;
  launch: Properties;
  args: string[];
}

const EVERY_STEP = '*';

/** Values that are meant for one step or for all, and come out in the order that they went in. */
class Addressed<T> {
  private readonly byLabel = new Map<string, { place: number; value: T }[]>();
  private count = 0;

  add(label: string, value: T): void {
    const values = this.byLabel.get(label) ?? [];
    values.push({ place: this.count++, value });
    this.byLabel.set(label, values);
  }

  of(label: string): T[] {
    return [EVERY_STEP, label]
      .flatMap((each) => this.byLabel.get(each) ?? [])
      .sort((a, b) => a.place - b.place)
      .map(({ value }) => value);
  }
}

/** Sorts a launch's properties and arguments by the step that each is for, once for the whole run. */
export class StepInputs {
  private readonly properties = {
    saved: new Addressed<[string, string]>(),
    launch: new Addressed<[string, string]>(),
  };
  private readonly args = new Addressed<string>();

  constructor(
    private readonly taskName: string,
    private readonly labels: Pick<ReadonlySet<string>, 'has'>,
    plan: GraphPlan,
    { taskArguments, taskProperties }: RunnerOptions,
  ) {
    if (taskProperties) this.addListedProperties(taskProperties, plan.mayDefine);
    this.addProperties(this.properties.saved, plan.savedProperties);
    this.addProperties(this.properties.launch, plan.launchProperties);
    if (taskArguments) this.addListedArguments(taskArguments);
    for (const routed of plan.args.map(routedArgument))
      if (routed) this.args.add(routed.target, routed.argument);
  }

  of(label: string): StepInput {
    return {
      saved: Object.fromEntries(this.properties.saved.of(label)),
      launch: Object.fromEntries(this.properties.launch.of(label)),
      args: this.args.of(label),
    };
  }

  private addProperties(to: Addressed<[string, string]>, properties: Properties): void {
    const short: [string, [string, string]][] = [];
    for (const [key, value] of Object.entries(properties)) {
      const [prefix = '', target = '', ...rest] = key.split('.');
      if (prefix === 'scheduler') continue;
      const [label = '', ...name] = rest;
      const child = prefix === 'version' ? this.labelOfChild(target) : undefined;
      if (target === this.taskName && this.labels.has(label))
        to.add(label, [[prefix, label, ...name].join('.'), value]);
      else if (target === EVERY_STEP || this.labels.has(target)) short.push([target, [key, value]]);
      else if (child) to.add(child, [`version.${child}`, value]);
    }
    // Last, so that the short form wins over the older ones.
    for (const [label, property] of short) to.add(label, property);
  }

  private addListedProperties({ value: list, source }: GivenOption, mayDefine: boolean): void {
    if (source === 'argument' && secretNames(list).length > 0) {
      throw invalidLaunch(
        'The argument --composed-task-properties names a secret, and arguments never read one.',
        'Give it as a property: app.<label>.<key>=${secret:NAME}.',
      );
    }
    for (const [listed, value] of Object.entries(parseProperties(list))) {
      const [, prefix, child = '', rest = ''] =
        /^(app|deployer)\.([^.]+)\.(.+)$/s.exec(listed) ?? [];
      const label = this.labelOfChild(child);
      if (!label) {
        throw invalidLaunch(
          `The key "${listed}" in composed-task-properties names no step of ${this.taskName}.`,
          `Write app.${this.taskName}-<label>.<key>, or give app.<label>.<key> as a launch property.`,
        );
      }
      const key = /^(app|deployer|version)\./.test(rest) ? rest : `${prefix}.${label}.${rest}`;
      // The launch's own check could not see inside the option's value.
      if (source !== 'saved') checkLaunchOnly({ name: null, mayDefine }, { [key]: value });
      this.properties[source === 'saved' ? 'saved' : 'launch'].add(label, [key, value]);
    }
  }

  private addListedArguments({ value: list }: GivenOption): void {
    for (const argument of parseArguments(list)) {
      const [, dashes = '', label = '', rest] = /^(--)?([^.=]+)\.([^=]+=.*)$/s.exec(argument) ?? [];
      if (this.labels.has(label)) this.args.add(label, dashes + rest);
      else this.args.add(EVERY_STEP, argument);
    }
  }

  private labelOfChild(name: string): string | undefined {
    const label = name.slice(this.taskName.length + 1);
    return name === `${this.taskName}-${label}` && this.labels.has(label) ? label : undefined;
  }
}
