import { Checkbox, Stack } from '@mantine/core';
import type { DefinitionResource } from '@millrace/client';
import { parseTask, toGraph } from '@millrace/dsl';
import { Pencil, ShieldCheck, Trash2 } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { useNavigate, useParams } from 'react-router';
import { ExecutionList } from '../executions/execution-list.js';
import { GraphView } from '../graph/graph-view.js';
import { Action, DialogAction, RiskyAction } from '../parts/action.js';
import { pathTo } from '../parts/links.js';
import { printPairs } from '../parts/lines.js';
import { List, Mono, Pairs } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { Time } from '../parts/time.js';
import { UrlTabs } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { Launch } from './launch.js';

export default function TaskPage(): ReactNode {
  const { name = '' } = useParams();
  const task = useData(['task', name], () => client.tasks.get(name));
  const { data } = task;
  return (
    <Page title={name} subtitle={data?.description} actions={data && <Actions task={data} />}>
      <Loaded from={task}>{(found) => <Definition of={found} />}</Loaded>
      <UrlTabs
        tabs={{
          Executions: (
            <Section>
              <ExecutionList
                query={{ name }}
                empty={<Empty title="This task has not run yet." />}
              />
            </Section>
          ),
          'Saved properties': data && (
            <Section>
              <Pairs
                of={data.properties}
                empty={
                  <Empty title="None are saved.">
                    Saved properties apply to every launch. Add them with Edit.
                  </Empty>
                }
              />
            </Section>
          ),
          Revisions: data && <Revisions name={name} />,
        }}
      />
    </Page>
  );
}

function Definition({ of: { dslText, composed } }: { of: DefinitionResource }): ReactNode {
  const graph = useMemo(() => composed && toGraph(parseTask('task', dslText)), [composed, dslText]);
  return (
    <Section title="Definition">
      <Stack px="md" pb="md" mah={120} className="scrolls" tabIndex={0}>
        <Mono>{dslText}</Mono>
      </Stack>
      {graph && <GraphView key={dslText} graph={graph} />}
    </Section>
  );
}

function Actions({ task }: { task: DefinitionResource }): ReactNode {
  const navigate = useNavigate();
  const { name } = task;
  return (
    <>
      <DialogAction
        label="Validate"
        role="VIEW"
        icon={ShieldCheck}
        title={`Can the apps of ${name} be reached?`}
      >
        {() => <Validation name={name} />}
      </DialogAction>
      {!task.composedTaskElement && (
        <>
          <Action
            label="Edit"
            role="CREATE"
            icon={Pencil}
            run={() => navigate(pathTo('tasks', name, 'edit'))}
          />
          <RiskyAction
            label="Destroy"
            role="DESTROY"
            icon={Trash2}
            title={`Destroy ${name}?`}
            consequence="The definition is removed, and the task can no longer be launched."
            run={({ cleanup }) =>
              client.tasks.destroy(name, { cleanup: !!cleanup }).then(() => navigate('/tasks'))
            }
          >
            <Checkbox name="cleanup" label="Also remove its finished executions and their logs" />
          </RiskyAction>
        </>
      )}
      <Launch task={task} />
    </>
  );
}

function Validation({ name }: { name: string }): ReactNode {
  return (
    <Loaded
      from={useData(['validation', name], () => client.tasks.validate(name), { pushed: false })}
    >
      {({ appStatuses, problems }) => (
        <List
          rows={Object.entries(appStatuses)}
          keyOf={([app]) => app}
          columns={{
            App: ([app]) => app,
            State: ([, state]) => <State state={state} />,
            Problem: ([app]) => problems[app],
          }}
        />
      )}
    </Loaded>
  );
}

function Revisions({ name }: { name: string }): ReactNode {
  return (
    <Section>
      <Loaded from={useData(['revisions', name], () => client.tasks.history(name))}>
        {(rows) => (
          <List
            rows={rows}
            keyOf={({ revision }) => revision}
            columns={{
              Revision: ({ revision }) => revision,
              Definition: ({ dslText }) => <Mono>{dslText}</Mono>,
              Properties: ({ properties }) => <Mono>{printPairs(properties)}</Mono>,
              By: ({ createdBy }) => createdBy,
              When: ({ createdOn }) => <Time at={createdOn} />,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
