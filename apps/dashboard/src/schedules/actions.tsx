import { Group, Text, TextInput } from '@mantine/core';
import type { ScheduleResource } from '@millrace/client';
import { History, Pause, Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Action, DialogAction, Form, notify } from '../parts/action.js';
import { ErrorNote } from '../parts/notes.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';

export function PauseOrResume({
  of: { scheduleName, paused },
  small,
}: {
  of: ScheduleResource;
  small?: boolean;
}): ReactNode {
  return (
    <Action
      small={small}
      label={paused ? 'Resume' : 'Pause'}
      role="SCHEDULE"
      icon={paused ? Play : Pause}
      run={() => client.schedules[paused ? 'resume' : 'pause'](scheduleName)}
    />
  );
}

export function Backfill({ of: schedule }: { of: ScheduleResource }): ReactNode {
  return (
    <DialogAction
      label="Backfill"
      role="SCHEDULE"
      icon={History}
      title={`Backfill ${schedule.scheduleName}`}
    >
      {(close) => <BackfillForm schedule={schedule} close={close} />}
    </DialogAction>
  );
}

function BackfillForm({
  schedule: { scheduleName, timeZone },
  close,
}: {
  schedule: ScheduleResource;
  close(): void;
}): ReactNode {
  const [from, setFrom] = useState('');
  const [to, setTo] = useState('');
  const plan = useData(
    ['backfill', scheduleName, from, to],
    () => client.schedules.backfill(scheduleName, { from, to, dryRun: true }),
    { pushed: false, enabled: !!from && !!to },
  );
  return (
    <Form
      submit="Backfill"
      close={close}
      run={async ({ concurrency }) => {
        const { count, paused } = await client.schedules.backfill(scheduleName, {
          from,
          to,
          concurrency: Number(concurrency),
        });
        notify(`Runs added: ${count}.${paused ? ' They wait until the schedule is resumed.' : ''}`);
      }}
    >
      <Text size="sm">Runs the task once for each of its times on these days, in {timeZone}.</Text>
      <Group grow>
        <TextInput
          type="date"
          label="First day"
          required
          value={from}
          onChange={({ target }) => setFrom(target.value)}
          data-autofocus
        />
        <TextInput
          type="date"
          label="Last day"
          required
          value={to}
          onChange={({ target }) => setTo(target.value)}
        />
        <TextInput
          type="number"
          name="concurrency"
          label="At once"
          required
          min={1}
          defaultValue={1}
        />
      </Group>
      <ErrorNote error={plan.error} />
      <Text size="sm" role="status">
        {plan.data && `Runs: ${plan.data.count}, from ${plan.data.first} to ${plan.data.last}.`}
      </Text>
    </Form>
  );
}
