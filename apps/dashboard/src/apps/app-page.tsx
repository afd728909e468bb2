import type { AppId, AppResource, AppType } from '@millrace/client';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { Action, RiskyAction } from '../parts/action.js';
import { To } from '../parts/links.js';
import { List, Mono } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { RegisterApp } from './forms.js';
import { defaultOf, typeOf, useOptions } from './options.js';

export default function AppPage(): ReactNode {
  const { type, name } = useParams() as { type: AppType; name: string };
  const versions = useData(['app', type, name], async () =>
    (await client.apps.list({ type, search: name })).filter((each) => each.name === name),
  );
  const preferred = versions.data?.find(({ defaultVersion }) => defaultVersion);
  return (
    <Page
      title={name}
      subtitle={`App of type ${type}`}
      actions={<RegisterApp app={{ type, name }} />}
    >
      <Section title="Versions">
        <Loaded from={versions}>
          {(rows) => (
            <List
              rows={rows}
              keyOf={({ version }) => version}
              empty={
                <Empty title="This app is not registered.">
                  <To path="/apps">See all apps</To>
                </Empty>
              }
              columns={{
                Version: ({ version, defaultVersion }) => (
                  <>
                    {version} {defaultVersion && <State state="default" />}
                  </>
                ),
                URI: ({ uri }) => <Mono>{uri}</Mono>,
              }}
              actions={(app) => app.version !== 'built-in' && <VersionActions of={app} />}
            />
          )}
        </Loaded>
      </Section>
      {preferred && <Options of={{ type, name, version: preferred.version }} />}
    </Page>
  );
}

function VersionActions({
  of: { type, name, version, defaultVersion },
}: {
  of: AppResource;
}): ReactNode {
  const id = { type, name, version };
  return (
    <>
      {!defaultVersion && (
        <Action small label="Make default" role="MODIFY" run={() => client.apps.makeDefault(id)} />
      )}
      <RiskyAction
        small
        label="Unregister"
        role="DESTROY"
        title={`Unregister ${name} ${version}?`}
        consequence="This version can no longer be launched. Its executions stay on record."
        run={() => client.apps.unregister(id)}
      />
    </>
  );
}

function Options({ of: app }: { of: AppId }): ReactNode {
  return (
    <Section title="Options">
      <Loaded from={useOptions(app)}>
        {(rows) => (
          <List
            rows={rows}
            keyOf={({ id }) => id}
            empty={
              <Empty title="This app describes no options.">
                Register it with a metadata URI, and they appear here and in its launch form.
              </Empty>
            }
            columns={{
              Option: ({ id }) => <Mono>{id}</Mono>,
              Type: typeOf,
              Default: (option) => <Mono>{defaultOf(option)}</Mono>,
              Description: ({ description }) => description,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
