import { NativeSelect } from '@mantine/core';
import type { AppStatusResource, StreamDefinitionResource } from '@millrace/client';
import { type ReactNode, useMemo } from 'react';
import { useParams, useSearchParams } from 'react-router';
import { LogLines } from '../log/log-lines.js';
import { LogView } from '../log/log-view.js';
import { RiskyAction } from '../parts/action.js';
import { printPairs } from '../parts/lines.js';
import { Brief, List, Mono } from '../parts/list.js';
import { Empty, Loaded, Note } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { State, toneOf } from '../parts/state.js';
import { Time } from '../parts/time.js';
import { UrlTabs, useUrlValue } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { Scale, StreamActions } from './actions.js';
import { instancesOf, Topology } from './topology.js';

const { streams } = client;
/** Instances and their output change without an announcement. */
const EVERY_MS = 2000;
const NO_APPS: AppStatusResource[] = [];

export default function StreamPage(): ReactNode {
  const { name = '' } = useParams();
  const stream = useData(['stream', name], () => streams.get(name));
  const { data } = stream;
  return (
    <Page
      title={name}
      subtitle={data?.description}
      badge={data && <State state={data.status} />}
      actions={data && <StreamActions of={data} />}
    >
      <Loaded from={stream}>{(found) => <Stream of={found} />}</Loaded>
    </Page>
  );
}

function Stream({
  of: { name, dslText, status, statusDescription },
}: {
  of: StreamDefinitionResource;
}): ReactNode {
  const [, setParams] = useSearchParams();
  const runtime = useData(['stream-status', name], () => streams.status([name]), {
    everyMs: EVERY_MS,
  });
  const apps = runtime.data?.[0]?.applications._embedded?.appStatusResourceList ?? NO_APPS;
  const tone = toneOf(status);
  const showLog = (app: string): void => {
    if (apps.some((each) => each.name === app)) setParams({ tab: 'logs', app });
  };
  return (
    <>
      {(tone === 'bad' || tone === 'doubtful') && <Note tone={tone}>{statusDescription}</Note>}
      <Section padded>
        <Mono>{dslText}</Mono>
      </Section>
      <Section>
        <Topology dslText={dslText} apps={apps} onSelect={showLog} />
      </Section>
      <UrlTabs
        tabs={{
          Apps: (
            <Section>
              <Loaded from={runtime}>{() => <Apps apps={apps} />}</Loaded>
            </Section>
          ),
          Logs: apps.length > 0 && <Logs stream={name} labels={apps.map((app) => app.name)} />,
          History: <History name={name} />,
        }}
      />
    </>
  );
}

function Apps({ apps }: { apps: AppStatusResource[] }): ReactNode {
  return (
    <List
      rows={apps}
      keyOf={({ name }) => name}
      empty={<Empty title="Nothing runs until the stream is deployed." />}
      columns={{
        App: ({ name }) => name,
        State: ({ state }) => <State state={state} />,
        Instances: (app) =>
          instancesOf(app).map(({ instanceId, state, attributes: { host, restarts, reason } }) => (
            <div key={instanceId}>
              {[instanceId, state, host, Number(restarts) > 0 && `restarts: ${restarts}`, reason]
                .filter(Boolean)
                .join(' · ')}
            </div>
          )),
      }}
      actions={(app) => <Scale of={app} count={instancesOf(app).length} />}
    />
  );
}

function Logs({ stream, labels }: { stream: string; labels: string[] }): ReactNode {
  const [app = labels.at(-1), setApp] = useUrlValue('app');
  const logs = useData(['stream-log', stream, app], () => streams.logs(stream, app), {
    pushed: false,
    everyMs: EVERY_MS,
  });
  const lines = useMemo(() => {
    const all = new LogLines();
    for (const text of Object.values(logs.data ?? {})) all.append(text);
    return all;
  }, [logs.data]);
  const choice = (
    <NativeSelect
      size="xs"
      aria-label="App"
      data={labels}
      value={app}
      onChange={({ target }) => setApp(target.value)}
    />
  );
  return (
    <Section>
      <Loaded from={logs}>
        {() => (
          <LogView
            lines={lines}
            revision={logs.dataUpdatedAt}
            empty="No output yet."
            tools={choice}
          />
        )}
      </Loaded>
    </Section>
  );
}

function History({ name }: { name: string }): ReactNode {
  return (
    <Section>
      <Loaded from={useData(['releases', name], () => streams.history(name))}>
        {(releases) => (
          <List
            rows={releases}
            keyOf={({ version }) => version}
            empty={<Empty title="It has never been deployed." />}
            columns={{
              Release: ({ version }) => version,
              State: ({ info }) => <State state={info.status.statusCode} />,
              Deployed: ({ info }) => <Time at={info.lastDeployed} />,
              Description: ({ info }) => info.description,
              Properties: ({ configValues }) => (
                <Brief
                  mono
                  text={printPairs(JSON.parse(configValues.raw) as Record<string, string>)}
                />
              ),
            }}
            actions={({ version, info }) =>
              info.status.statusCode === 'DELETED' && (
                <RiskyAction
                  small
                  label="Roll back"
                  role="MODIFY"
                  title={`Roll ${name} back to release ${version}?`}
                  consequence="That release is deployed again, and the apps that differ are restarted."
                  run={() => streams.rollBack(name, version)}
                />
              )
            }
          />
        )}
      </Loaded>
    </Section>
  );
}
