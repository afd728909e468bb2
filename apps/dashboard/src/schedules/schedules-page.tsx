import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { NameLink } from '../parts/links.js';
import { LongList } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { Time } from '../parts/time.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { PauseOrResume } from './actions.js';
import { Outcome } from './outcome.js';
import { EditSchedule } from './schedule-form.js';

export default function SchedulesPage(): ReactNode {
  const schedules = useData(['schedules'], () => client.schedules.list());
  return (
    <Page title="Schedules" subtitle="Tasks that launch by the clock." actions={<EditSchedule />}>
      <Section>
        <Loaded from={schedules}>
          {(rows) => (
            <LongList
              rows={rows}
              keyOf={({ scheduleName }) => scheduleName}
              empty={
                <Empty title="Nothing is scheduled.">
                  A schedule launches a task at the times of a cron expression.
                </Empty>
              }
              columns={{
                Name: ({ scheduleName }) => <NameLink under="schedules" name={scheduleName} />,
                Task: ({ taskDefinitionName }) => (
                  <NameLink under="tasks" name={taskDefinitionName} />
                ),
                When: ({ expression, timeZone }) => (
                  <>
                    <code>{expression}</code>{' '}
                    <Text span size="xs" c="dimmed">
                      {timeZone}
                    </Text>
                  </>
                ),
                Next: ({ paused, nextFireTime }) =>
                  paused ? <State state="paused" /> : <Time at={nextFireTime} relative />,
                'Last firing': ({ lastFiring }) => lastFiring && <Outcome of={lastFiring} />,
              }}
              actions={(schedule) => <PauseOrResume small of={schedule} />}
            />
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
