import { Checkbox, Text, TextInput } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { type Fields, FormAction } from '../parts/action.js';
import { LinesInput } from '../parts/lines-input.js';
import { NameLink, pathTo } from '../parts/links.js';
import { Brief, LongList } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { useMay } from '../server/session.js';
import { Deployment } from './actions.js';

export default function StreamsPage(): ReactNode {
  return (
    <Page
      title="Streams"
      subtitle="Long-running apps, joined by the broker."
      actions={<NewStream />}
    >
      <Section>
        <Loaded from={useData(['streams'], () => client.streams.list())}>
          {(rows) => (
            <LongList
              rows={rows}
              keyOf={({ name }) => name}
              empty={
                <Empty title="There are no streams.">
                  For a first one, choose New stream and enter “time | log”.
                </Empty>
              }
              columns={{
                Name: ({ name, description }) => (
                  <>
                    <NameLink under="streams" name={name} />
                    <Text size="xs" c="dimmed">
                      {description}
                    </Text>
                  </>
                ),
                State: ({ status }) => <State state={status} />,
                Definition: ({ dslText }) => <Brief mono text={dslText} />,
              }}
              actions={(stream) => <Deployment small of={stream} />}
            />
          )}
        </Loaded>
      </Section>
    </Page>
  );
}

function NewStream(): ReactNode {
  const navigate = useNavigate();
  async function create({
    name = '',
    definition = '',
    description,
    deploy,
  }: Fields): Promise<void> {
    await client.streams.create({
      name,
      definition: definition.trim(),
      description,
      deploy: !!deploy,
    });
    await navigate(pathTo('streams', name));
  }
  return (
    <FormAction
      primary
      label="New stream"
      role="CREATE"
      icon={Plus}
      title="New stream"
      submit="Save"
      run={create}
    >
      <TextInput name="name" label="Name" required data-autofocus />
      <LinesInput name="definition" label="Definition" required placeholder="time | log" />
      <TextInput name="description" label="Description" />
      {useMay('MODIFY') && <Checkbox name="deploy" label="Deploy it now" />}
    </FormAction>
  );
}
