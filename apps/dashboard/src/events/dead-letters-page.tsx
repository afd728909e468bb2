import type { DeadLetterGroupResource } from '@millrace/client';
import { Repeat, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Action, notify, RiskyAction } from '../parts/action.js';
import { List } from '../parts/list.js';
import { Empty, Loaded } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { useDeadLetterGroups } from './dead-letter-groups.js';
import { MessageBody } from './message-body.js';

const SHOWN = 20;
const { deadLetters } = client.events;

export default function DeadLettersPage(): ReactNode {
  return (
    <Page
      title="Dead letters"
      subtitle="Messages that could not be handled. Mend the cause, then replay them."
    >
      <Loaded from={useDeadLetterGroups({ pushed: true })}>
        {(groups) =>
          groups.every(({ count }) => count === 0) ? (
            <Section>
              <Empty title="There are no dead letters." />
            </Section>
          ) : (
            groups
              .filter(({ count }) => count > 0)
              .map((group) => <Letters key={`${group.destination} ${group.group}`} of={group} />)
          )
        }
      </Loaded>
    </Page>
  );
}

function Letters({ of: group }: { of: DeadLetterGroupResource }): ReactNode {
  const { owner, destination, count } = group;
  const letters = useData(['dead-letters', group], () => deadLetters.list(group, SHOWN), {
    pushed: false,
  });
  const actions = (
    <>
      <Action
        small
        label="Replay"
        role="DEPLOY"
        icon={Repeat}
        run={async () => notify(`Replayed: ${(await deadLetters.replay(group)).count}.`)}
      />
      <RiskyAction
        small
        label="Purge"
        role="DESTROY"
        icon={Trash2}
        title={`Purge the dead letters of ${owner}?`}
        consequence="They are deleted for good, without being handled."
        run={() => deadLetters.purge(group)}
      />
    </>
  );
  return (
    <Section
      title={`For ${owner}: ${count.toLocaleString()} from ${destination}${count > SHOWN ? ` (the oldest ${SHOWN} are shown)` : ''}`}
      actions={actions}
    >
      <Loaded from={letters}>
        {({ items }) => (
          <List
            rows={items}
            keyOf={(letter) => items.indexOf(letter)}
            columns={{
              Reason: ({ reason }) => reason,
              Message: (letter) => <MessageBody of={letter} />,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}
