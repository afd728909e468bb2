import type { SubscriptionAction } from '@millrace/client';
import type { ReactNode } from 'react';
import { RiskyAction } from '../parts/action.js';
import { NameLink, To } from '../parts/links.js';
import { LongList, Mono } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { EditSubscription } from './subscription-form.js';

const { subscriptions } = client.events;

function describe(action: SubscriptionAction): ReactNode {
  switch (action.type) {
    case 'log':
      return 'Write to the log';
    case 'webhook':
      return (
        <>
          Call <Mono>{action.url}</Mono>
        </>
      );
    case 'mail':
      return `Mail ${action.to.join(', ')}`;
    case 'launch':
      return (
        <>
          Launch <NameLink under="tasks" name={action.task} />
        </>
      );
  }
}

export default function SubscriptionsPage(): ReactNode {
  return (
    <Page
      title="Subscriptions"
      subtitle="What happens when an event arrives."
      actions={<EditSubscription />}
    >
      <Section>
        <Loaded from={useData(['subscriptions'], () => subscriptions.list())}>
          {(rows) => (
            <LongList
              rows={rows}
              keyOf={({ name }) => name}
              empty={
                <Empty title="There are no subscriptions.">
                  One can send a mail when a task fails, call a webhook, or launch another task.
                </Empty>
              }
              columns={{
                Name: ({ name }) => name,
                Destination: ({ destination }) => (
                  <To path={`/events?${new URLSearchParams({ destination })}`}>{destination}</To>
                ),
                Tasks: ({ taskNames }) => taskNames.join(', ') || 'All',
                States: ({ states }) => states.join(', ') || 'All',
                Action: ({ action }) => describe(action),
              }}
              actions={(subscription) => (
                <>
                  <EditSubscription of={subscription} />
                  <RiskyAction
                    small
                    label="Destroy"
                    role="DESTROY"
                    title={`Destroy ${subscription.name}?`}
                    consequence="Its waiting events and its dead letters go with it."
                    run={() => subscriptions.destroy(subscription.name)}
                  />
                </>
              )}
            />
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
