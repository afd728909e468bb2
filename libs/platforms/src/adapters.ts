import { MillraceError, type ProcessPlan, type StreamAppPlan } from '@millrace/contracts';
import type { PlatformSettings, PlatformType, RegistryLogin } from '@millrace/settings';
import type { AppPlatform } from './app-platform.js';
import type { ContainerSpec, Platform } from './platform.js';

/** `docker` serves the images of a local account. */
export type AdapterName = Exclude<PlatformType, 'local'> | 'docker';

export interface AdapterContext {
  /** Marks what belongs to this database, as execution ids start again in another. */
  installationId: string;
  /** A folder for this account on this launcher. It is not created. */
  directory: string;
  /** The folder of Millrace's built programs. */
  programsDirectory: string;
  registries: RegistryLogin[];
  /** The launcher's own processes. */
  local: Platform;
  log(message: string): void;
}

/** What an adapter's module exports. */
export interface Adapter {
  open(account: PlatformSettings, context: AdapterContext): Promise<Platform<ContainerSpec>>;
  /** Throws a `MillraceError` for a task's name that the platform cannot take. */
  checkName?(taskName: string): void;
  /** Throws a `MillraceError` for a launch that could never start. It calls no platform. */
  check?(taskName: string, plan: ProcessPlan, account: PlatformSettings): void;
  /** Whether a container on this machine is cut off from its loopback addresses. */
  isolated?(deployerProperties: Record<string, string>): boolean;
  /** For `millrace doctor`: says what was reached, or throws why it was not. */
  probe?(account: PlatformSettings): Promise<string>;
  apps?: AppAdapter;
}

/** The part of an adapter that runs streams' apps. */
export interface AppAdapter {
  open(account: PlatformSettings, context: Omit<AdapterContext, 'local'>): Promise<AppPlatform>;
  /** Throws a `MillraceError` for an app that could never start. It calls no platform. */
  check?(plan: StreamAppPlan, account: PlatformSettings): void;
}

/** Imported on first use, so that a server without such an account never loads their clients. */
const ADAPTERS: Partial<Record<AdapterName, () => Promise<Adapter>>> = {
  cloudfoundry: async () => (await import('./cloud-foundry/index.js')).cloudFoundry,
  docker: async () => (await import('./docker/index.js')).docker,
  kubernetes: async () => (await import('./kubernetes/index.js')).kubernetes,
};

export function isImage(uri: string): boolean {
  return /^docker:/i.test(uri);
}

/** Undefined for a plain process on the launcher's machine. */
export function adapterFor({ type }: PlatformSettings, uri: string): AdapterName | undefined {
  if (type !== 'local') return type;
  return isImage(uri) ? 'docker' : undefined;
}

export async function loadAdapter(name: AdapterName): Promise<Adapter> {
  const load = ADAPTERS[name];
  if (load) return load();
  throw new MillraceError('PLATFORM_NOT_SUPPORTED', {
    kind: 'unprocessable',
    message: `Tasks cannot run on ${name}.`,
    remedy: 'Choose another platform with --platformName.',
  });
}

export async function appAdapterFor(account: PlatformSettings, uri: string): Promise<AppAdapter> {
  const name = adapterFor(account, uri);
  const apps = name && (await loadAdapter(name)).apps;
  if (apps) return apps;
  throw new MillraceError('PLATFORM_NOT_SUPPORTED', {
    kind: 'unprocessable',
    message: `This app cannot run in a stream on the platform "${account.name}".`,
    remedy: 'Choose another platform with --platformName.',
  });
}
