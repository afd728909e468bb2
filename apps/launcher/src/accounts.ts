import { join } from 'node:path';
import {
  adapterFor,
  type AdapterName,
  type ContainerSpec,
  loadAdapter,
  type Platform,
} from '@millrace/platforms';
import type { Resources } from '@millrace/service';
import type { PlatformSettings } from '@millrace/settings';
import type { ProcessExecution } from './invocation/task-specs.js';

export interface ContainerAccount {
  account: PlatformSettings;
  open(): Promise<Platform<ContainerSpec>>;
}

/** The platform behind each account. Any but the local one is opened when it is first needed. */
export class Accounts {
  private readonly opened = new Map<string, Promise<Platform<ContainerSpec>>>();
  /** Their tasks belong to no machine, so any launcher can adopt them. */
  readonly clusters: ContainerAccount[];
  /** The names of those that refuse a change while a task is unfinished. */
  readonly refusingChanges: Set<string>;

  constructor(
    readonly local: Platform,
    private readonly directory: string,
    private readonly resources: Resources,
  ) {
    const refusing = resources.settings.platforms.filter((each) => each.refuseChangeWhileRunning);
    this.refusingChanges = new Set(refusing.map(({ name }) => name));
    this.clusters = resources.settings.platforms.flatMap((account) =>
      account.type === 'local' ? [] : [this.containers(account, account.type)],
    );
  }

  /** Undefined for a plain process on this machine. */
  containersOf({ platform, plan }: ProcessExecution): ContainerAccount | undefined {
    const account = this.resources.settings.platforms.find(({ name }) => name === platform);
    const adapter = account && adapterFor(account, plan.app.uri);
    return adapter && this.containers(account, adapter);
  }

  /** The platforms that are in use. */
  async all(): Promise<Omit<Platform, 'start'>[]> {
    const results = await Promise.allSettled(this.opened.values());
    return [this.local, ...results.flatMap((each) => ('value' in each ? [each.value] : []))];
  }

  async close(): Promise<void> {
    // The local one goes last, as others may stand on it.
    for (const platform of (await this.all()).reverse()) await platform.close();
  }

  private containers(account: PlatformSettings, adapter: AdapterName): ContainerAccount {
    return { account, open: () => this.opened.get(account.name) ?? this.open(account, adapter) };
  }

  private open(account: PlatformSettings, name: AdapterName): Promise<Platform<ContainerSpec>> {
    const { installation, log, programsDirectory, settings } = this.resources;
    const opening = loadAdapter(name).then((adapter) =>
      adapter.open(account, {
        installationId: installation.id,
        directory: join(this.directory, name, encodeURIComponent(account.name)),
        programsDirectory,
        registries: settings.registries,
        local: this.local,
        log,
      }),
    );
    this.opened.set(account.name, opening);
    opening.catch(() => this.opened.delete(account.name));
    return opening;
  }
}
