import { Grid, SegmentedControl, SimpleGrid, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useDeadLetterGroups } from '../events/dead-letter-groups.js';
import { Loaded } from '../parts/notes.js';
import { onDemand } from '../parts/on-demand.js';
import { Page, Section } from '../parts/page.js';
import { useUrlValue } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { Capacity } from './capacity.js';
import { Failures } from './failures.js';
import { Figure } from './figure.js';
import { NextSchedules } from './next-schedules.js';
import { Services } from './services.js';

// The chart's library is large, and what failed should not wait for it.
const RunsChart = onDemand(() => import('./runs-chart.js'));

const PERIODS = { '1': '1 hour', '24': '24 hours', '72': '3 days', '168': '7 days' };

export default function OverviewPage(): ReactNode {
  const [chosen = '', setHours] = useUrlValue('hours');
  const period = Object.hasOwn(PERIODS, chosen) ? (chosen as keyof typeof PERIODS) : '24';
  const hours = Number(period);
  const overview = useData(['overview', hours], () => client.dashboard.overview(hours));
  const { data } = overview;
  const deadLetters = useDeadLetterGroups({ pushed: false }).data?.reduce(
    (sum, { count }) => sum + count,
    0,
  );
  const periods = Object.entries(PERIODS).map(([value, label]) => ({ value, label }));

  return (
    <Page
      title="Overview"
      actions={
        <SegmentedControl
          size="xs"
          aria-label="Period"
          data={periods}
          value={period}
          onChange={setHours}
        />
      }
    >
      <SimpleGrid cols={{ base: 2, md: 4 }}>
        <Figure
          label={`Failed in ${PERIODS[period]}`}
          value={data?.failed}
          tone="bad"
          path="/executions?state=failed,lost"
        />
        <Figure
          label="Running"
          value={data?.running}
          tone="busy"
          path="/executions?state=starting,running"
        />
        <Figure
          label="Queued"
          value={data?.queued}
          tone="doubtful"
          path="/executions?state=queued"
        />
        <Figure label="Dead letters" value={deadLetters} tone="bad" path="/dead-letters" />
      </SimpleGrid>
      <Section title="What failed">
        <Loaded from={overview}>
          {({ failedTasks }) => <Failures tasks={failedTasks} period={PERIODS[period]} />}
        </Loaded>
      </Section>
      <Grid>
        <Grid.Col span={{ base: 12, lg: 8 }}>
          <Stack>
            <Section title="Runs over time" padded>
              <RunsChart hours={hours} />
            </Section>
            <NextSchedules />
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, lg: 4 }}>
          <Stack>
            <Capacity />
            {data && <Services of={data} />}
          </Stack>
        </Grid.Col>
      </Grid>
    </Page>
  );
}
