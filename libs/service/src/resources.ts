import type { Artifacts } from '@millrace/artifacts';
import { Broker } from '@millrace/broker';
import type { Settings } from '@millrace/settings';
import { Database, type Installation } from '@millrace/store';
import { type DynamicModule, Module } from '@nestjs/common';

export type Log = (message: string, fields?: Record<string, string | number>) => void;

/** What a process opens once, for the services that it runs. */
export abstract class Resources {
  abstract readonly settings: Settings;
  abstract readonly database: Database;
  abstract readonly broker: Broker;
  abstract readonly artifacts: Artifacts;
  abstract readonly installation: Installation;
  abstract readonly log: Log;
  abstract readonly version: string;
  /** The folder of the built programs: the supervisor and the built-in apps. */
  abstract readonly programsDirectory: string;
  /** Where tasks reach the gateway. */
  abstract readonly gatewayUrl: string;
  /** A database for batch apps to load into; only the private PostgreSQL has one. */
  abstract readonly scratchDatabaseUrl: string | null;
}

@Module({})
class ResourcesModule {}

/** Gives a service's module the process's resources to inject. */
export function withResources(
  module: DynamicModule['module'],
  resources: Resources,
): DynamicModule {
  const providers = [
    { provide: Resources, useValue: resources },
    { provide: Database, useValue: resources.database },
    { provide: Broker, useValue: resources.broker },
  ];
  return { module, imports: [{ module: ResourcesModule, providers, exports: providers }] };
}
