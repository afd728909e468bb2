import type { DetailedScheduleResource } from '@millrace/client';
import { Trash2, Zap } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate, useParams } from 'react-router';
import { Action, notify, RiskyAction } from '../parts/action.js';
import { printPairs } from '../parts/lines.js';
import { NameLink } from '../parts/links.js';
import { Brief, Mono, PagedList } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Facts, Page, Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { Time } from '../parts/time.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { Backfill, PauseOrResume } from './actions.js';
import { NextTimes } from './next-times.js';
import { Outcome } from './outcome.js';
import { CATCH_UPS, OVERLAPS } from './policies.js';
import { EditSchedule } from './schedule-form.js';

export default function SchedulePage(): ReactNode {
  const { name = '' } = useParams();
  const schedule = useData(['schedule', name], () => client.schedules.get(name));
  const { data } = schedule;
  return (
    <Page
      title={name}
      badge={data && <State state={data.paused ? 'paused' : 'active'} />}
      actions={data && <Actions of={data} />}
    >
      <Loaded from={schedule}>
        {(found) => (
          <>
            <Settings of={found} />
            <History of={found} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ of: schedule }: { of: DetailedScheduleResource }): ReactNode {
  const navigate = useNavigate();
  const name = schedule.scheduleName;
  return (
    <>
      <Action
        label="Run now"
        role="SCHEDULE"
        icon={Zap}
        run={() => client.schedules.trigger(name)}
      />
      <PauseOrResume of={schedule} />
      <Backfill of={schedule} />
      <EditSchedule of={schedule} />
      <RiskyAction
        label="Destroy"
        role="SCHEDULE"
        icon={Trash2}
        title={`Destroy ${name}?`}
        consequence="It fires no more. The task and its executions stay."
        run={() => client.schedules.destroy(name).then(() => navigate('/schedules'))}
      />
    </>
  );
}

function Settings({ of: schedule }: { of: DetailedScheduleResource }): ReactNode {
  const properties = printPairs(schedule.properties);
  return (
    <>
      <Facts
        of={{
          Task: <NameLink under="tasks" name={schedule.taskDefinitionName} />,
          'Cron expression': <Mono>{schedule.expression}</Mono>,
          'Time zone': schedule.timeZone,
          'If the last run has not ended': OVERLAPS[schedule.overlap],
          'After downtime': CATCH_UPS[schedule.catchUp],
          'Overdue after': schedule.overdueAfter,
          'App version': schedule.version,
          Platform: schedule.platform,
          Arguments: schedule.arguments.length > 0 && <Mono>{schedule.arguments.join('\n')}</Mono>,
          Properties: properties && <Mono>{properties}</Mono>,
        }}
      />
      {!schedule.paused && (
        <Section title="Next firings" padded>
          <NextTimes times={schedule.nextFireTimes} />
        </Section>
      )}
    </>
  );
}

function History({ of: schedule }: { of: DetailedScheduleResource }): ReactNode {
  const name = schedule.scheduleName;
  async function cancel(): Promise<void> {
    notify(`Runs cancelled: ${(await client.schedules.cancelBackfill(name)).cancelled}.`);
  }
  return (
    <Section
      title="History"
      actions={
        schedule.waitingBackfill > 0 && (
          <RiskyAction
            small
            label="Cancel backfill"
            role="SCHEDULE"
            title="Cancel the backfill?"
            consequence="Its runs that still wait are dropped. Those under way go on."
            run={cancel}
          />
        )
      }
    >
      <PagedList
        name={['firings', name]}
        read={(page) => client.schedules.firings(name, page)}
        keyOf={({ firingId }) => firingId}
        empty={<Empty title="It has not fired yet." />}
        columns={{
          For: ({ logicalTime }) => <Time at={logicalTime} />,
          Fired: ({ createTime }) => <Time at={createTime} relative />,
          Cause: ({ cause }) => cause,
          Outcome: (firing) => <Outcome of={firing} />,
          Reason: ({ reason }) => <Brief text={reason} />,
        }}
      />
    </Section>
  );
}
