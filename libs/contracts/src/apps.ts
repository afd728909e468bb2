export const APP_TYPES = ['app', 'source', 'processor', 'sink', 'task'] as const;
export type AppType = (typeof APP_TYPES)[number];

export const BOOT_VERSIONS = ['2', '3', '4'] as const;
export type BootVersion = (typeof BOOT_VERSIONS)[number];

/** One registered version of an app. */
export interface AppVersion {
  type: AppType;
  name: string;
  version: string;
  uri: string;
  metadataUri: string | null;
  /** Null when the registration did not say. */
  bootVersion: BootVersion | null;
  defaultVersion: boolean;
}

/** A property that an app documents in its metadata. */
export interface AppOption {
  id: string;
  name: string;
  type: string | null;
  description: string | null;
  shortDescription: string | null;
  defaultValue: unknown;
  hints: {
    keyHints: unknown[];
    keyProviders: unknown[];
    valueHints: unknown[];
    valueProviders: unknown[];
  };
  deprecation: { level: string; reason: string | null; replacement: string | null } | null;
  deprecated: boolean;
}

export interface AppResource extends Omit<AppVersion, 'metadataUri' | 'bootVersion'> {
  bootVersion: BootVersion;
  /** Only in a list of default versions. */
  versions: string[] | null;
  label: null;
}

export interface DetailedAppResource extends AppResource {
  options: AppOption[];
  shortDescription: null;
  inboundPortNames: string[];
  outboundPortNames: string[];
  optionGroups: Record<string, string[]>;
}
