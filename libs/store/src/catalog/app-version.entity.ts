import type { AppVersion } from '@millrace/contracts';
import { EntitySchema } from 'typeorm';

export const AppVersionEntity = new EntitySchema<AppVersion>({
  name: 'app_version',
  columns: {
    type: { type: 'text', primary: true },
    name: { type: 'text', primary: true },
    version: { type: 'text', primary: true },
    uri: { type: 'text' },
    metadataUri: { name: 'metadata_uri', type: 'text', nullable: true },
    bootVersion: { name: 'boot_version', type: 'text', nullable: true },
    defaultVersion: { name: 'default_version', type: 'boolean' },
  },
});

/** Registered apps, and the built-in ones that no registration has taken over. */
export const AvailableAppEntity = new EntitySchema<AppVersion>({
  name: 'available_app',
  columns: AppVersionEntity.options.columns,
});
