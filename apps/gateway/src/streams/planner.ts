import { expandShortName } from '@millrace/artifacts';
import {
  type AppVersion,
  checkUserDestination,
  MillraceError,
  type StreamAppPlan,
} from '@millrace/contracts';
import { appLabel, type StreamApp, type StreamDefinition } from '@millrace/dsl';
import { addressedTo, noSuchApp, relaxed } from '@millrace/launch';
import { Resources } from '@millrace/service';
import type { PlatformSettings } from '@millrace/settings';
import { findAppVersions } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { Bindings, expandBindingKey, numberIn, wiringOf } from './bindings.js';
import { invalidDeployment, refuseReserved } from './errors.js';
import { checkPlacement, chosenAccount, place } from './placement.js';

const SKIPPER = 'spring.cloud.dataflow.skipper.';
const MOST_INSTANCES = 100;

type Unbound = Omit<StreamAppPlan, 'input' | 'output'>;

/** Turns a definition and its deployment properties into a plan, refusing what could not run. */
@Injectable()
export class StreamPlanner {
  constructor(private readonly resources: Resources) {}

  /** The apps of a `former` plan keep their versions and their number of partitions. */
  async plan(
    definition: StreamDefinition,
    properties: Record<string, string>,
    former: StreamAppPlan[] = [],
  ): Promise<StreamAppPlan[]> {
    checkKeys(definition, properties);
    const { settings } = this.resources;
    const account = chosenAccount(settings, properties);
    const versions = await this.versionsOf(definition);
    const unbound = await Promise.all(
      definition.apps.map((app) => {
        const before = former.find(({ label }) => label === appLabel(app));
        const version = chooseVersion(app, versions, properties, before?.app);
        return aboutApp(app, () => this.planApp(app, version, properties, account));
      }),
    );
    const plans: StreamAppPlan[] = [];
    for (const [index, app] of definition.apps.entries()) {
      const plan = await aboutApp(app, () => this.bind(unbound, index, former));
      if (account && plan.platform)
        await aboutApp(app, () => checkPlacement(plan, account, settings.brokerUrl));
      plans.push(plan);
    }
    return plans.map((plan, index) => withReader(plan, plans[index + 1]));
  }

  versionsOf({ apps }: StreamDefinition): Promise<AppVersion[]> {
    const names = apps.map(({ name }) => name);
    return findAppVersions(this.resources.database.pool, names);
  }

  private get binder(): 'rabbit' | 'kafka' | undefined {
    const { brokerUrl } = this.resources.settings;
    return brokerUrl ? (/^kafka/i.test(brokerUrl) ? 'kafka' : 'rabbit') : undefined;
  }

  private async planApp(
    app: StreamApp,
    { defaultVersion, ...version }: AppVersion,
    given: Record<string, string>,
    account: PlatformSettings | undefined,
  ): Promise<Unbound> {
    const { artifacts, settings } = this.resources;
    const label = appLabel(app);
    const { kind, platform } = await place(version, account, artifacts);
    if (kind === 'jar' && app.type !== 'app' && !this.binder) {
      throw invalidDeployment(
        'A Spring Cloud Stream jar cannot reach the built-in broker.',
        'Start Millrace with --broker-url amqp://… or kafka://….',
      );
    }
    const [visible, all] = await Promise.all([
      artifacts.options(version),
      artifacts.options(version, { exhaustive: true }),
    ]);
    const library = kind === 'built-in' ? await import('@millrace/stream-apps') : undefined;
    const expanded = (layer: Record<string, string>): [string, string][] =>
      Object.entries(layer).map(([written, value]) => {
        const key = expandShortName(expandBindingKey(written), { visible, all });
        return [library?.currentName(key, version.uri, all) ?? key, value];
      });
    const [own, addressed] = [expanded(app.args), expanded(addressedTo('app', [label], given))];
    // What is addressed to every app may be meant for another.
    library?.refuseUnknown([...own, ...addressed], all);
    const deployerProperties = lastOfEach([
      ...Object.entries((platform && account?.deployerProperties) || {}),
      ...Object.entries(addressedTo('deployer', ['*', label], given)),
    ]);
    return {
      label,
      app: version,
      kind,
      platform,
      count: numberIn('count', deployerProperties.count ?? '1', 0, MOST_INSTANCES),
      properties: lastOfEach([
        ...Object.entries(wiringOf(app)),
        ...own,
        ...expanded(settings.commonStreamProperties),
        ...expanded(addressedTo('app', ['*'], given)),
        ...addressed,
      ]),
      deployerProperties: Object.fromEntries(
        Object.entries(deployerProperties).filter(([key]) => key !== 'count'),
      ),
    };
  }

  private async bind(
    apps: Unbound[],
    index: number,
    former: StreamAppPlan[],
  ): Promise<StreamAppPlan> {
    const app = apps[index] as Unbound;
    if (app.app.type === 'app') return { ...app, input: null, output: null };
    const bindings = new Bindings(app.properties);
    const input = bindings.input(partitionsBetween(apps[index - 1], app, former));
    const plan = {
      ...app,
      input: input && {
        ...input,
        deadLetterName: this.binder && bindings.deadLetterName(this.binder),
      },
      output: bindings.output(partitionsBetween(app, apps[index + 1], former)),
    };
    for (const end of [input, plan.output]) if (end) checkUserDestination(end.destination);
    if (input) refuseReserved(input.group);
    if (input?.partitions && input.partitions < app.count) {
      throw invalidDeployment(
        `${app.count} instances cannot share ${input.partitions} partitions.`,
        'Let the stream empty, then update it with a larger producer.partitionCount on the app before.',
      );
    }
    // A jar evaluates its own expressions.
    if (plan.kind !== 'jar') {
      const { checkPlan } = await import('@millrace/stream-apps');
      checkPlan(plan, await this.resources.artifacts.options(plan.app));
    }
    return plan;
  }
}

function withReader(plan: StreamAppPlan, next: StreamAppPlan | undefined): StreamAppPlan {
  if (!plan.output || plan.output.destination !== next?.input?.destination) return plan;
  const { group, partitions, deadLetterName } = next.input;
  return { ...plan, output: { ...plan.output, reader: { group, partitions, deadLetterName } } };
}

/** Either end of a link may be a named destination, and so absent. Null when it is not partitioned. */
function partitionsBetween(
  writer: Unbound | undefined,
  reader: Unbound | undefined,
  former: StreamAppPlan[],
): number | null {
  const writing = new Bindings(writer?.properties ?? {});
  const reading = new Bindings(reader?.properties ?? {});
  if (writing.keyExpression === undefined && !reading.partitioned) return null;
  // Another count would move keys to other partitions while their earlier messages still wait.
  const before = former.find(({ label }) => label === reader?.label)?.input?.partitions;
  return writing.partitionCount ?? before ?? (reader?.count || 1);
}

export function chooseVersion(
  app: StreamApp,
  versions: AppVersion[],
  properties: Record<string, string> = {},
  before?: { version: string },
): AppVersion {
  const { type, name } = app;
  const own = versions.filter((each) => each.type === type && each.name === name);
  const version = properties[`version.${appLabel(app)}`];
  const chosen =
    own.find((each) => each.version === (version ?? before?.version)) ??
    own.find((each) => each.defaultVersion && version === undefined);
  if (chosen) return chosen;
  if (version !== undefined) throw noSuchApp({ type, name, version });
  throw new MillraceError('INVALID_STREAM_DEFINITION', {
    kind: 'invalid',
    message: `Application name '${name}' with type '${type}' does not exist in the app registry.`,
    remedy:
      type === 'app'
        ? 'A stream needs a source and a sink, as in "http | log". An app that stands alone must be registered with --type app.'
        : 'See the apps of each type with "millrace app list", or add yours with "millrace app register".',
  });
}

function checkKeys({ name, apps }: StreamDefinition, properties: Record<string, string>): void {
  const labels = apps.map(appLabel);
  for (const key of Object.keys(properties)) {
    const [, target, versioned] =
      /^(?:(?:app|deployer)\.([^.]+)\..|version\.(.+))/s.exec(key) ?? [];
    if (key.startsWith(SKIPPER) || target === '*' || labels.includes(target ?? versioned ?? ''))
      continue;
    throw invalidDeployment(
      `The property ${key} is addressed to no app of the stream ${name}.`,
      `Write app.<app>.<key>, deployer.<app>.<key> or version.<app>, where <app> is one of ${labels.join(', ')}.`,
    );
  }
}

/** Of keys that Spring takes for one, the last wins. */
function lastOfEach(entries: [string, string][]): Record<string, string> {
  return Object.fromEntries(new Map(entries.map((entry) => [relaxed(entry[0]), entry])).values());
}

async function aboutApp<T>(app: StreamApp, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    const message = `The app ${appLabel(app)} cannot be deployed. ${error.message}`;
    throw new MillraceError(error.code, { ...error.toJSON(), message });
  }
}
