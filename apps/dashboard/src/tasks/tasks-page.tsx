import { Group, Text } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { Action } from '../parts/action.js';
import { ExecutionLink, NameLink } from '../parts/links.js';
import { Brief, LongList } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { Time } from '../parts/time.js';
import { TextFilter, useUrlValue } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { Launch } from './launch.js';

export default function TasksPage(): ReactNode {
  const navigate = useNavigate();
  const [taskName] = useUrlValue('search');
  const tasks = useData(['tasks', taskName], () => client.tasks.list({ taskName }));
  return (
    <Page
      title="Tasks"
      subtitle="One app, or several composed into a graph."
      actions={
        <Action
          primary
          label="New task"
          role="CREATE"
          icon={Plus}
          run={() => navigate('/designer')}
        />
      }
    >
      <TextFilter name="search" label="Name" />
      <Section>
        <Loaded from={tasks}>
          {(all) => (
            <LongList
              rows={all.filter(({ composedTaskElement }) => !composedTaskElement)}
              keyOf={({ name }) => name}
              empty={
                taskName ? (
                  <Empty title="No task has that in its name." />
                ) : (
                  <Empty title="No task is defined yet.">
                    For a first one, choose New task and add the app timestamp.
                  </Empty>
                )
              }
              columns={{
                Name: ({ name, description }) => (
                  <>
                    <NameLink under="tasks" name={name} />
                    <Text size="xs" c="dimmed">
                      {description}
                    </Text>
                  </>
                ),
                Definition: ({ dslText }) => <Brief mono text={dslText} />,
                'Last run': ({ lastTaskExecution: last }) =>
                  last && (
                    <Group gap={6} wrap="nowrap">
                      <State state={last.state} />
                      <ExecutionLink id={last.executionId} />
                    </Group>
                  ),
                Started: ({ lastTaskExecution: last }) => <Time at={last?.startTime} relative />,
              }}
              actions={(task) => <Launch small task={task} />}
            />
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
