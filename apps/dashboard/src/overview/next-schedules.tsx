import type { ReactNode } from 'react';
import { NameLink, To } from '../parts/links.js';
import { List } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Section } from '../parts/page.js';
import { Time } from '../parts/time.js';
import { Outcome } from '../schedules/outcome.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';

const SHOWN = 5;

export function NextSchedules(): ReactNode {
  const about = useData(['about'], () => client.about(), { pushed: false });
  const enabled = about.data?.featureInfo.schedulesEnabled === true;
  const schedules = useData(['schedules'], () => client.schedules.list(), { enabled });
  if (!enabled) return null;
  return (
    <Section title="Next schedules">
      <Loaded from={schedules}>
        {(all) => (
          <List
            rows={all
              .filter(({ paused }) => !paused)
              .toSorted(
                (a, b) => Date.parse(a.nextFireTime ?? '') - Date.parse(b.nextFireTime ?? ''),
              )
              .slice(0, SHOWN)}
            keyOf={({ scheduleName }) => scheduleName}
            empty={
              <Empty title="Nothing is due.">
                <To path="/schedules">Schedule a task</To>
              </Empty>
            }
            columns={{
              Schedule: ({ scheduleName }) => <NameLink under="schedules" name={scheduleName} />,
              Next: ({ nextFireTime }) => <Time at={nextFireTime} relative />,
              'Last firing': ({ lastFiring }) => lastFiring && <Outcome of={lastFiring} />,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
