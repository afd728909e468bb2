import { join } from 'node:path';
import { MillraceError, type StreamAppPlan } from '@millrace/contracts';
import { type AppPlatform, appAdapterFor } from '@millrace/platforms';
import type { Resources } from '@millrace/service';
import type { PlatformSettings } from '@millrace/settings';
import type { StreamInstance } from '@millrace/store';
import { accountsFolder } from '../folders.js';

/** The platforms of the apps that run in containers. Each is opened when it is first needed. */
export class Containers {
  private readonly opened = new Map<string, Promise<AppPlatform>>();

  constructor(
    private readonly resources: Resources,
    private readonly directory: string,
  ) {}

  accountOf(plan: StreamAppPlan): PlatformSettings {
    const account = this.find(plan);
    if (account) return account;
    throw new MillraceError('NO_SUCH_PLATFORM', {
      kind: 'not-found',
      message: `The stream runner has no platform called ${plan.platform}.`,
      remedy: 'Give it the same platforms as the gateway.',
    });
  }

  platformOf(plan: StreamAppPlan): Promise<AppPlatform> {
    const account = this.accountOf(plan);
    return this.opened.getOrInsertComputed(account.name, () => {
      const opening = this.open(account, plan.app.uri);
      opening.catch(() => this.opened.delete(account.name));
      return opening;
    });
  }

  /** An instance whose account has left the settings is out of reach, and is given up. */
  async remove({ id, plan }: StreamInstance): Promise<void> {
    if (this.find(plan)) await (await this.platformOf(plan)).remove(id);
  }

  /** Withdraws the apps of these retired instances, unless one of the wanted ones carries on there. */
  async withdraw(retired: StreamInstance[], wanted: StreamInstance[]): Promise<void> {
    const placeOf = ({ label, plan }: StreamInstance): string => `${label} ${plan.platform}`;
    const apps = new Map(retired.map((each) => [placeOf(each), each]));
    for (const each of wanted) apps.delete(placeOf(each));
    for (const app of apps.values())
      if (this.find(app.plan)) await (await this.platformOf(app.plan)).withdraw?.(app);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.opened.values().map(async (each) => (await each).close()));
  }

  private find({ platform }: StreamAppPlan): PlatformSettings | undefined {
    return this.resources.settings.platforms.find(({ name }) => name === platform);
  }

  private async open(account: PlatformSettings, uri: string): Promise<AppPlatform> {
    const { installation, log, programsDirectory, settings } = this.resources;
    return (await appAdapterFor(account, uri)).open(account, {
      installationId: installation.id,
      directory: join(accountsFolder(this.directory), encodeURIComponent(account.name)),
      programsDirectory,
      registries: settings.registries,
      log,
    });
  }
}
