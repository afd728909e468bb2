import { Checkbox, Group, NativeSelect, TextInput } from '@mantine/core';
import {
  APP_TYPES,
  type AppId,
  type AppType,
  BOOT_VERSIONS,
  type BootVersion,
} from '@millrace/contracts';
import { Import, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { type Fields, FormAction, notify } from '../parts/action.js';
import { LinesInput } from '../parts/lines-input.js';
import { client } from '../server/client.js';

/** With `app`, it adds a version to that app. */
export function RegisterApp({ app }: { app?: AppId }): ReactNode {
  const register = ({
    type,
    name = '',
    uri = '',
    version,
    metadataUri,
    bootVersion,
    force,
  }: Fields): Promise<void> =>
    client.apps.register({
      type: type as AppType,
      name,
      uri,
      version,
      metadataUri,
      bootVersion: bootVersion as BootVersion,
      force: !!force,
    });
  return (
    <FormAction
      primary
      label="Register"
      role="CREATE"
      icon={Plus}
      title={app ? `Register a version of ${app.name}` : 'Register an app'}
      run={register}
    >
      <Group grow>
        <TextInput name="name" label="Name" required defaultValue={app?.name} data-autofocus />
        <NativeSelect
          name="type"
          label="Type"
          data={APP_TYPES}
          defaultValue={app?.type ?? 'task'}
        />
      </Group>
      <TextInput
        name="uri"
        label="URI"
        required
        description="Such as file:///opt/jobs/report.sh, an https:// address or maven://group:artifact:version"
      />
      <TextInput
        name="metadataUri"
        label="Metadata URI"
        description="Describes the app’s options, if the app does not."
      />
      <Group grow>
        <TextInput name="version" label="Version" placeholder="From the URI" />
        <NativeSelect
          name="bootVersion"
          label="Spring Boot version"
          data={[{ value: '', label: 'Not given' }, ...BOOT_VERSIONS]}
        />
      </Group>
      <Checkbox name="force" label="Replace this version if it is registered" />
    </FormAction>
  );
}

async function importApps({ uri, apps, force }: Fields): Promise<void> {
  if (!uri === !apps) throw new Error('Give either a URI or the list itself.');
  const imported = await client.apps.import({
    ...(uri ? { uri } : { apps: apps ?? '' }),
    force: !!force,
  });
  notify(`Apps registered: ${imported.length}.`);
}

export function ImportApps(): ReactNode {
  return (
    <FormAction label="Import" role="CREATE" icon={Import} title="Import apps" run={importApps}>
      <TextInput name="uri" label="URI of a properties file" data-autofocus />
      <LinesInput
        name="apps"
        label="Or the list itself"
        minRows={5}
        placeholder="task.report=file:///opt/jobs/report.sh"
      />
      <Checkbox name="force" label="Replace versions that are registered" />
    </FormAction>
  );
}
