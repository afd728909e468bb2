import type { Artifacts } from '@millrace/artifacts';
import type { StreamAppPlan, StreamPlatformResource } from '@millrace/contracts';
import { brokerUrlFrom } from '@millrace/launch';
import { adapterFor, appAdapterFor, isImage } from '@millrace/platforms';
import type { PlatformSettings, Settings } from '@millrace/settings';
import { invalidDeployment } from './errors.js';

const DEFAULT_PLATFORM = 'default';

export function platformNameIn(properties: Record<string, string>): string {
  return properties['spring.cloud.dataflow.skipper.platformName'] || DEFAULT_PLATFORM;
}

/** Unless an account has that name, `default` is the stream runner's machine. */
export function streamPlatforms({ platforms }: Settings): StreamPlatformResource[] {
  const own = { name: DEFAULT_PLATFORM, type: 'local', description: "The stream runner's machine" };
  const all = platforms.some(({ name }) => name === own.name) ? platforms : [own, ...platforms];
  return all.map(({ name, type, description }) => ({
    id: name,
    name,
    type,
    description: type === 'local' ? own.description : description,
    options: [],
  }));
}

/** Undefined for the runner's machine where no account stands for it. */
export function chosenAccount(
  settings: Settings,
  properties: Record<string, string>,
): PlatformSettings | undefined {
  const wanted = platformNameIn(properties);
  const account = settings.platforms.find(({ name }) => name === wanted);
  if (account || wanted === DEFAULT_PLATFORM) return account;
  const names = streamPlatforms(settings).map(({ name }) => name);
  throw invalidDeployment(
    `There is no stream platform called ${wanted}.`,
    `Choose one of ${names.join(', ')}.`,
  );
}

/** Where an app runs, and who carries its messages. Built-in apps stay in the runner. */
export async function place(
  { uri, bootVersion, type }: StreamAppPlan['app'],
  account: PlatformSettings | undefined,
  artifacts: Artifacts,
): Promise<Pick<StreamAppPlan, 'kind' | 'platform'>> {
  if (/^builtin:/i.test(uri)) return { kind: 'built-in' };
  if (!account || !adapterFor(account, uri)) return { kind: (await artifacts.fetch(uri)).kind };
  const platform = account.name;
  if (!isImage(uri)) return { kind: (await artifacts.fetch(uri)).kind, platform };
  // An image cannot be looked into, and only a Spring app can do without the runner.
  const isSpring = bootVersion || (type !== 'app' && !account.streamRunnerAddress);
  return { kind: isSpring ? 'jar' : 'executable', platform };
}

/** Refuses an app that its platform could never run. */
export async function checkPlacement(
  plan: StreamAppPlan,
  account: PlatformSettings,
  brokerUrl: string | undefined,
): Promise<void> {
  (await appAdapterFor(account, plan.app.uri)).check?.(plan, account);
  if (plan.kind === 'jar') brokerUrlFrom(account, brokerUrl);
  else if (plan.app.type !== 'app' && !account.streamRunnerAddress)
    throw invalidDeployment(
      `Apps on the platform "${account.name}" cannot reach the stream runner, which carries their messages.`,
      `Set platforms.${account.name}.stream-runner-address.`,
    );
}
