import type { Grant } from './access.js';
import type { AppResource, AppType, BootVersion, DetailedAppResource } from './apps.js';
import type { DefinitionSummary, RevisionResource, ValidationResource } from './definitions.js';
import type { Page, PageRequest } from './hal.js';

export interface AppId {
  type: AppType;
  name: string;
  /** Without it, the default version. */
  version?: string;
}

export interface AppFilter {
  type?: AppType;
  search?: string;
  version?: string;
  defaultVersion?: boolean;
}

export interface AppRegistration extends AppId {
  uri: string;
  metadataUri?: string;
  bootVersion?: BootVersion;
  force?: boolean;
}

export interface DefinitionChange {
  name: string;
  definition?: string;
  description?: string;
  properties?: Record<string, string>;
}

export interface DefinitionFilter {
  taskName?: string;
  description?: string;
  dslText?: string;
}

/** Who asks, for the audit trail. */
interface By {
  by: string | null;
}

/** What other services can ask of the registry, by request and reply over the broker. */
export interface RegistryApi {
  'list-apps'(request: AppFilter & PageRequest): Page<AppResource>;
  'describe-app'(request: AppId & { exhaustive: boolean }): DetailedAppResource;
  'register-app'(request: AppRegistration & By): void;
  'import-apps'(request: { uri?: string; apps?: string; force: boolean } & By): AppResource[];
  'make-default'(request: Required<AppId> & By): void;
  'unregister-app'(request: AppId & By): void;
  'unregister-all'(request: By): void;
  'list-definitions'(
    request: DefinitionFilter & Partial<Grant> & PageRequest,
  ): Page<DefinitionSummary>;
  'get-definition'(request: { name: string }): DefinitionSummary;
  'create-definition'(request: DefinitionChange & { definition: string } & By): DefinitionSummary;
  'update-definition'(request: DefinitionChange & By): DefinitionSummary;
  'definition-history'(request: { name: string }): RevisionResource[];
  'validate-definition'(request: { name: string }): ValidationResource;
  /** Without a name, all of them. Replies with the names destroyed, steps included. */
  'destroy-definitions'(request: { name?: string } & By): string[];
}

export type RegistryRequest<Operation extends keyof RegistryApi> = Parameters<
  RegistryApi[Operation]
>[0];
export type RegistryReply<Operation extends keyof RegistryApi> = ReturnType<RegistryApi[Operation]>;
