import { Group } from '@mantine/core';
import { APP_TYPES, type AppType } from '@millrace/contracts';
import type { ReactNode } from 'react';
import { pathTo, To } from '../parts/links.js';
import { LongList, Mono } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { ChoiceFilter, TextFilter, useUrlValue } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { ImportApps, RegisterApp } from './forms.js';

export default function AppsPage(): ReactNode {
  const [search] = useUrlValue('search');
  const [type] = useUrlValue('type');
  const apps = useData(['apps', search, type], () =>
    client.apps.list({ search, type: type as AppType, defaultVersion: true }),
  );
  return (
    <Page
      title="Apps"
      subtitle="The programs that tasks and streams are made of."
      actions={
        <>
          <ImportApps />
          <RegisterApp />
        </>
      }
    >
      <Group>
        <TextFilter name="search" label="Name" />
        <ChoiceFilter name="type" label="Type" choices={APP_TYPES} />
      </Group>
      <Section>
        <Loaded from={apps}>
          {(rows) => (
            <LongList
              rows={rows}
              keyOf={({ type, name }) => `${type}.${name}`}
              empty={
                <Empty title="No app matches.">
                  Register a jar, a script or any other program.
                </Empty>
              }
              columns={{
                Name: ({ type, name }) => <To path={pathTo('apps', type, name)}>{name}</To>,
                Type: ({ type }) => type,
                'Default version': ({ version }) => version,
                Versions: ({ versions }) => versions?.length,
                URI: ({ uri }) => <Mono>{uri}</Mono>,
              }}
            />
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
