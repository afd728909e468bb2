import { type Artifacts, expandShortName } from '@millrace/artifacts';
import type { AppVersion, ProcessPlan, SourcedProperties } from '@millrace/contracts';
import type { TaskApp } from '@millrace/dsl';
import type { PlatformType } from '@millrace/settings';
import { noSuchApp } from './errors.js';
import { policyOf } from './policy.js';
import {
  addressedTo,
  type Layer,
  merge,
  relaxed,
  relaxedValue,
  unaddressed,
} from './properties.js';

export interface ProcessInput {
  taskName: string;
  app: TaskApp;
  appVersions: AppVersion[];
  args: string[];
  /** Properties in the launch's form (`app.<app>.<key>`), from the lowest precedence up. */
  layers: Layer[];
  commonProperties: Record<string, string>;
  platformProperties: Record<string, string>;
  platformType: PlatformType;
  placeholders?: Record<string, string>;
}

export type ResolvedProcess = Pick<
  ProcessPlan,
  'kind' | 'app' | 'args' | 'appProperties' | 'deployerProperties' | 'policy'
>;

/** Chooses the app's version, and works out each effective property with where it came from. */
export async function planProcess(
  input: ProcessInput,
  artifacts: Artifacts,
): Promise<{ process: ResolvedProcess; unused: string[] }> {
  const { app, layers } = input;
  const targets = [...new Set(['*', input.taskName, app.name, app.label ?? app.name])];
  const forApp = (prefix: 'app' | 'deployer'): Layer[] =>
    layers.map(({ source, properties }) => ({
      source,
      properties: addressedTo(prefix, targets, properties),
    }));

  const registered = chosenVersion(input, targets);
  const appLayers: Layer[] = [
    { source: 'definition', properties: app.args },
    { source: 'common', properties: input.commonProperties },
    ...forApp('app'),
  ];
  const deployerProperties = merge(
    [{ source: 'platform', properties: input.platformProperties }, ...forApp('deployer')],
    relaxed,
  );
  const { name, version, uri } = registered;
  const bootVersion = registered.bootVersion ?? (await artifacts.bootVersion(uri));
  return {
    process: {
      kind: 'process',
      app: { name, version, uri, bootVersion },
      args: input.args.map((argument) => withoutRoute(argument, targets)),
      appProperties: merge(await withFullNames(appLayers, registered, artifacts)),
      deployerProperties,
      policy: policyOf(
        input.platformType === 'kubernetes' ? withRestarts(deployerProperties) : deployerProperties,
        input.placeholders ?? {},
      ),
    },
    unused: layers.flatMap(({ properties }) => unaddressed(targets, properties)),
  };
}

/** Where SCDF lets Kubernetes start a task again, Millrace makes another attempt. Six is a Job's default. */
function withRestarts(properties: SourcedProperties): SourcedProperties {
  const restarts = /^on-?failure$/i.test(
    relaxedValue(properties, 'kubernetes.restartPolicy') ?? '',
  );
  const value = relaxedValue(properties, 'kubernetes.backoffLimit') ?? (restarts ? '6' : '0');
  return { retries: { value, source: 'platform' }, ...properties };
}

function chosenVersion({ app, appVersions, layers }: ProcessInput, targets: string[]): AppVersion {
  const version = layers
    .flatMap(({ properties }) => targets.map((target) => properties[`version.${target}`]))
    .findLast(Boolean);
  const chosen = appVersions.find((each) =>
    version ? each.version === version : each.defaultVersion,
  );
  if (!chosen) throw noSuchApp({ type: 'task', name: app.name, version });
  return chosen;
}

// Names are expanded before layers merge, so that `format` overrides `timestamp.format`.
async function withFullNames(
  layers: Layer[],
  app: AppVersion,
  artifacts: Artifacts,
): Promise<Layer[]> {
  if (layers.every(({ properties }) => Object.keys(properties).length === 0)) return [];
  const [visible, all] = await Promise.all([
    artifacts.options(app),
    artifacts.options(app, { exhaustive: true }),
  ]);
  return layers.map(({ source, properties }) => ({
    source,
    properties: Object.fromEntries(
      Object.entries(properties).map(([key, value]) => [
        expandShortName(key, { visible, all }),
        value,
      ]),
    ),
  }));
}

/** SCDF's dashboard sends an app's arguments as `app.<label>.<n>=<argument>`. */
export function routedArgument(argument: string): { target: string; argument: string } | undefined {
  const route = /^(?:--)?app\.([^.=]+)\.\d+=/.exec(argument);
  return route ? { target: route[1] ?? '', argument: argument.slice(route[0].length) } : undefined;
}

function withoutRoute(argument: string, targets: string[]): string {
  const routed = routedArgument(argument);
  return routed && targets.includes(routed.target) ? routed.argument : argument;
}
