import { Group, Switch } from '@mantine/core';
import { useDocumentVisibility } from '@mantine/hooks';
import {
  DEAD_LETTER_EVENTS,
  type MessageResource,
  SCHEDULE_EVENTS,
  TASK_EVENTS,
} from '@millrace/contracts';
import { type ReactNode, useEffect, useState } from 'react';
import { ExecutionLink } from '../parts/links.js';
import { List } from '../parts/list.js';
import { Empty, ErrorNote } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { State } from '../parts/state.js';
import { Time } from '../parts/time.js';
import { TextFilter, useUrlValue } from '../parts/url-state.js';
import { client } from '../server/client.js';
import { MessageBody } from './message-body.js';

const KEPT = 100;
const DRAW_EVERY_MS = 250;
const DESTINATIONS = [
  TASK_EVENTS,
  SCHEDULE_EVENTS,
  DEAD_LETTER_EVENTS,
  'job-execution-events',
  'step-execution-events',
  'task-launch-requests',
];

interface Arrival extends MessageResource {
  number: number;
  at: string;
}

let arrivals = 0;

export default function TailPage(): ReactNode {
  const [destination = TASK_EVENTS] = useUrlValue('destination');
  const [isPaused, setPaused] = useState(false);
  return (
    <Page
      title="Events"
      subtitle={`The last ${KEPT} messages on ${destination} that arrived while this page was in view.`}
    >
      <Group align="flex-end">
        <TextFilter
          name="destination"
          label="Destination"
          placeholder={TASK_EVENTS}
          suggestions={DESTINATIONS}
        />
        <Switch
          mb={8}
          label="Pause"
          checked={isPaused}
          onChange={({ target }) => setPaused(target.checked)}
        />
      </Group>
      <Tail key={destination} destination={destination} isPaused={isPaused} />
    </Page>
  );
}

function Tail({ destination, isPaused }: { destination: string; isPaused: boolean }): ReactNode {
  const isWanted = useDocumentVisibility() === 'visible' && !isPaused;
  const [shown, setShown] = useState<Arrival[]>([]);
  const [isListening, setListening] = useState(false);
  const [error, setError] = useState<unknown>();

  useEffect(() => {
    if (!isWanted) return undefined;
    const leave = new AbortController();
    const waiting: Arrival[] = [];
    const drawing = setInterval(() => {
      const newest = waiting.splice(0).slice(-KEPT).reverse();
      if (newest.length > 0) setShown((earlier) => [...newest, ...earlier].slice(0, KEPT));
    }, DRAW_EVERY_MS);
    client.events
      .tail(
        destination,
        (message) => waiting.push({ ...message, number: ++arrivals, at: new Date().toISOString() }),
        {
          signal: leave.signal,
          onOutage: setError,
          onListening() {
            setError(undefined);
            setListening(true);
          },
        },
      )
      .catch((problem: unknown) => leave.signal.aborted || setError(problem));
    return () => {
      leave.abort();
      clearInterval(drawing);
      setListening(false);
    };
  }, [destination, isWanted]);

  return (
    <>
      <ErrorNote error={error} />
      <Section>
        <List
          rows={shown.map((message) => ({ ...message, ...gistOf(message.body) }))}
          keyOf={({ number }) => number}
          empty={
            <Empty
              title={
                isListening
                  ? 'Listening. Messages appear here as they are published.'
                  : 'Not listening.'
              }
            />
          }
          columns={{
            Arrived: ({ at }) => <Time at={at} />,
            Task: ({ taskName, executionId }) => (
              <>
                {taskName} <ExecutionLink id={executionId} />
              </>
            ),
            State: ({ state }) => state && <State state={state} />,
            Message: (message) => <MessageBody of={message} />,
          }}
        />
      </Section>
    </>
  );
}

/** The fields that Millrace's own events share. Any other message may be anything. */
function gistOf(body: string): { taskName?: string; state?: string; executionId?: number } {
  try {
    const { taskName, state, executionId } = JSON.parse(body) as Record<string, unknown>;
    return {
      ...(typeof taskName === 'string' && { taskName }),
      ...(typeof state === 'string' && { state }),
      ...(typeof executionId === 'number' && { executionId }),
    };
  } catch {
    return {};
  }
}
