import { Chip, Group } from '@mantine/core';
import { EXECUTION_STATES, type ExecutionState } from '@millrace/contracts';
import type { ReactNode } from 'react';
import { To } from '../parts/links.js';
import { Empty } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { TimeFilter } from '../parts/time-filter.js';
import { TextFilter, useUrlValue } from '../parts/url-state.js';
import { useTaskNames } from '../tasks/task-names.js';
import { ExecutionList } from './execution-list.js';

export default function ExecutionsPage(): ReactNode {
  const [name] = useUrlValue('name');
  const [fromDate] = useUrlValue('from');
  const [toDate] = useUrlValue('to');
  const [states, setStates] = useUrlValue('state');
  const state = states?.split(',') as ExecutionState[] | undefined;
  const empty =
    (name ?? fromDate ?? toDate ?? states) ? (
      <Empty title="No execution matches these filters.">
        A task’s name must be whole. <To path="/executions">Clear the filters</To>
      </Empty>
    ) : (
      <Empty title="Nothing has run yet.">
        <To path="/tasks">Launch a task</To>
      </Empty>
    );
  return (
    <Page title="Executions">
      <Group align="flex-start">
        <TextFilter name="name" label="Task" suggestions={useTaskNames()} />
        <TimeFilter name="from" label="Started after" />
        <TimeFilter name="to" label="Started before" />
      </Group>
      <Chip.Group multiple value={state ?? []} onChange={(chosen) => setStates(chosen.join())}>
        <Group gap={6} role="group" aria-label="State">
          {EXECUTION_STATES.map((each) => (
            <Chip key={each} value={each} size="xs" variant="outline">
              {each}
            </Chip>
          ))}
        </Group>
      </Chip.Group>
      <Section>
        <ExecutionList query={{ name, state, fromDate, toDate }} empty={empty} />
      </Section>
    </Page>
  );
}
