import { brokerUrlFrom, isPrivateProperty } from '@millrace/launch';
import { type AppObserver, type AppSpec, isImage } from '@millrace/platforms';
import type { Resources } from '@millrace/service';
import type { PlatformSettings } from '@millrace/settings';
import { declareGroups } from '../carrier.js';
import type { Run } from '../instance.js';
import type { LinkServer } from '../processes/link-server.js';
import { serveLinkedApp } from '../processes/linked-app.js';
import { STOP_GRACE_MS } from '../processes/process-spec.js';
import { springProperties } from '../processes/spring-properties.js';
import type { Containers } from './containers.js';

/** Runs an app on its account's platform. One that is deployed already is adopted. */
export async function runContainer(
  run: Run,
  resources: Resources,
  containers: Containers,
  links: LinkServer,
): Promise<void> {
  const { plan } = run.instance;
  await declareGroups(resources.broker, run.instance);
  const account = containers.accountOf(plan);
  const isLinked = plan.kind !== 'jar' && plan.app.type !== 'app';
  const address = isLinked ? account.streamRunnerAddress : undefined;
  const spec = await appSpec(run, resources, account);
  if (address) {
    await links.listenFor(address, resources.settings.host);
    Object.assign(spec.secretEnv, links.variablesFor(spec.instanceId, address));
    run.secrets.values.add(links.keyOf(spec.instanceId));
  }
  const platform = await containers.platformOf(plan);
  const failed = new AbortController();
  const over = AbortSignal.any([run.ending, failed.signal]);
  const link = { isUp: !isLinked };
  const work = [
    platform.run(spec, observerOf(run, link), over),
    ...(isLinked ? [serveLinkedApp(noting(run, link), resources.broker, links, over)] : []),
  ];
  try {
    await Promise.all(work);
  } finally {
    failed.abort();
    await Promise.allSettled(work);
  }
}

function noting(run: Run, link: { isUp: boolean }): Run {
  return {
    ...run,
    up(attributes) {
      link.isUp = true;
      run.up(attributes);
    },
    impaired(reason) {
      link.isUp = false;
      run.impaired(reason);
    },
  };
}

/** A linked app is up once it has connected too. The platform's news may come before that or after. */
function observerOf(run: Run, link: { isUp: boolean }): AppObserver {
  const { log } = run;
  return {
    get position() {
      return log.position?.offset ?? 0;
    },
    output(text, offset) {
      log.position = { attempt: 0, offset };
      log.write(log.masked(text));
    },
    up: (attributes) => (link.isUp ? run.up(attributes) : run.describe(attributes)),
    down: (reason, restarts) => run.impaired(log.masked(reason), restarts),
  };
}

async function appSpec(
  run: Run,
  { artifacts, settings }: Resources,
  account: PlatformSettings,
): Promise<AppSpec> {
  const { instance, secrets } = run;
  const { id, stream, label, index, plan } = instance;
  const { uri } = plan.app;
  const isSpring = plan.kind === 'jar';
  const own = run.properties();
  const broker = isSpring ? brokerUrlFrom(account, settings.brokerUrl) : undefined;
  const all = Object.entries(
    isSpring ? springProperties(instance, own, broker, secrets.values, 'container') : {},
  );
  const isSecret = ([key]: [string, string]): boolean =>
    isPrivateProperty(key, plan.properties[key]) || key.endsWith('.jaas.config');
  return {
    instanceId: id,
    stream,
    label,
    index,
    exclusive: Boolean(plan.input?.partitions),
    stopGraceMs: STOP_GRACE_MS,
    uri,
    artifact: isImage(uri) ? undefined : await artifacts.fetch(uri, run.ending),
    deployerProperties: plan.deployerProperties,
    secrets: [...secrets.values],
    isSpring,
    properties: Object.fromEntries(all.filter((entry) => !isSecret(entry))),
    secretProperties: Object.fromEntries(all.filter(isSecret)),
    args: [],
    env: { MILLRACE_INSTANCE_INDEX: String(index) },
    secretEnv: isSpring ? {} : { MILLRACE_PROPERTIES: JSON.stringify(own) },
  };
}
