import { createHash } from 'node:crypto';
import { mapValues, MillraceError, type ProcessPlan } from '@millrace/contracts';
import { adapterFor, loadAdapter } from '@millrace/platforms';
import type { Resources } from '@millrace/service';
import type { PlatformSettings } from '@millrace/settings';
import { findUnfinishedPlans, type Queryable } from '@millrace/store';
import { invalidLaunch } from './errors.js';
import { relaxedValue } from './properties.js';

const THIS_MACHINE = /^(|localhost|127\..*|\[::1?\]|0\.0\.0\.0|%2f.*)$/i;

/** Changes when the version, an app property or a deployer property does. Arguments do not count. */
export function deploymentOf({ app, appProperties, deployerProperties }: ProcessPlan): string {
  const sorted = [appProperties, deployerProperties].map((properties) =>
    Object.entries(mapValues(properties, ({ value }) => value)).sort(),
  );
  return createHash('sha256')
    .update(JSON.stringify([app.uri, app.version, sorted]))
    .digest('hex')
    .slice(0, 32);
}

/** Whether an app in a container is given the database. An image cannot be looked into. */
export function containerUsesDatabase({
  app,
  appProperties,
  deployerProperties,
}: ProcessPlan): boolean {
  return app.bootVersion
    ? relaxedValue(appProperties, 'spring.datasource.url') === undefined
    : relaxedValue(deployerProperties, 'batch') === 'true';
}

/** A database's URL as the containers of an account must write it. */
export function databaseUrlFrom(
  account: PlatformSettings,
  databaseUrl: string,
  isolated = account.type !== 'local',
): string {
  const url = new URL(databaseUrl);
  if (account.databaseAddress) url.host = account.databaseAddress;
  else if (isolated && THIS_MACHINE.test(url.hostname))
    throw invalidLaunch(
      `The task needs Millrace's database, which the platform "${account.name}" cannot reach: its address is on the server's own machine.`,
      `Start Millrace with a --database-url that the platform can reach, or set platforms.${account.name}.database-address.`,
    );
  return url.href;
}

/** A broker's URL as the containers of an account must write it. */
export function brokerUrlFrom(
  account: PlatformSettings,
  brokerUrl: string | undefined,
): string | undefined {
  // `URL` knows no list of hosts.
  return brokerUrl?.replace(/(?<=^\w+:\/\/([^/?#]*@)?)[^/?#@]+(?=[/?#]|$)/, (hosts) => {
    if (account.brokerAddress) return account.brokerAddress;
    if (account.type === 'local' || !THIS_MACHINE.test(hosts.replace(/(:\d+)?(,.*)?$/, '')))
      return hosts;
    throw invalidLaunch(
      `The app needs the broker, which the platform "${account.name}" cannot reach: its address is on the server's own machine.`,
      `Start Millrace with a --broker-url that the platform can reach, or set platforms.${account.name}.broker-address.`,
    );
  });
}

/** Refuses a launch that its platform could never start, or must not start now. */
export async function checkPlatform(
  { database, installation }: Pick<Resources, 'database' | 'installation'>,
  name: string,
  plan: ProcessPlan,
  account: PlatformSettings,
): Promise<void> {
  const adapter = adapterFor(account, plan.app.uri);
  if (adapter) {
    const { check, isolated } = await loadAdapter(adapter);
    check?.(name, plan, account);
    const properties = mapValues(plan.deployerProperties, ({ value }) => value);
    if (installation.taskDatabaseUrl && containerUsesDatabase(plan))
      databaseUrlFrom(account, installation.taskDatabaseUrl, isolated?.(properties));
  }
  if (account.refuseChangeWhileRunning)
    await checkUnchanged(database.pool, { name, plan, platform: account.name });
}

/** With `id`, only earlier executions count. */
export async function checkUnchanged(
  db: Queryable,
  { id, name, plan, platform }: { id?: number; name: string; plan: ProcessPlan; platform: string },
): Promise<void> {
  const deployment = deploymentOf(plan);
  const other = (await findUnfinishedPlans(db, name, platform, id)).find(
    (each) => deploymentOf(each.plan) !== deployment,
  );
  if (!other) return;
  throw new MillraceError('CHANGED_WHILE_RUNNING', {
    kind: 'conflict',
    message: `Unable to update application due to currently running applications: execution ${other.id} of ${name} has another version or other properties.`,
    remedy: 'Wait for it to end, stop it, or launch without the change.',
  });
}
