import { Autocomplete, Group, NativeSelect, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import {
  type CatchUpPolicy,
  type OverlapPolicy,
  SCHEDULE_DEFAULTS,
  type ScheduleResource,
} from '@millrace/contracts';
import { Pencil, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useNavigate } from 'react-router';
import { DialogAction, type Fields, Form, notify } from '../parts/action.js';
import { LinesInput } from '../parts/lines-input.js';
import { launchInputs, printPairs } from '../parts/lines.js';
import { pathTo } from '../parts/links.js';
import { ErrorNote, Note } from '../parts/notes.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { useTaskNames } from '../tasks/task-names.js';
import { NextTimes } from './next-times.js';
import { CATCH_UPS, OVERLAPS } from './policies.js';

const choices = (labels: Record<string, string>): { value: string; label: string }[] =>
  Object.entries(labels).map(([value, label]) => ({ value, label }));

/** Without a schedule, it creates one. */
export function EditSchedule({ of: schedule }: { of?: ScheduleResource }): ReactNode {
  const button = schedule
    ? { label: 'Edit', icon: Pencil, title: `Edit ${schedule.scheduleName}` }
    : { label: 'New schedule', icon: Plus, title: 'New schedule', primary: true };
  return (
    <DialogAction role="SCHEDULE" {...button}>
      {(close) => <ScheduleForm schedule={schedule} close={close} />}
    </DialogAction>
  );
}

function ScheduleForm({
  schedule,
  close,
}: {
  schedule: ScheduleResource | undefined;
  close(): void;
}): ReactNode {
  const navigate = useNavigate();
  const start = schedule ?? {
    ...SCHEDULE_DEFAULTS,
    expression: '',
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  const [expression, setExpression] = useState(start.expression);
  const [timeZone, setTimeZone] = useState(start.timeZone);

  async function save({ scheduleName = '', task = '', ...fields }: Fields): Promise<void> {
    const { args, properties } = launchInputs(fields, {
      args: start.arguments,
      properties: start.properties,
    });
    const settings = {
      taskDefinitionName: task,
      expression,
      timeZone,
      arguments: args,
      properties,
      overlap: fields.overlap as OverlapPolicy,
      catchUp: fields.catchUp as CatchUpPolicy,
      catchUpWindow: fields.catchUpWindow,
      overdueAfter: fields.overdueAfter ?? null,
      version: fields.version ?? null,
    };
    const saved = await (schedule
      ? client.schedules.update(schedule.scheduleName, settings)
      : client.schedules.create({ scheduleName, ...settings }));
    for (const warning of saved.warnings) notify(warning, 'yellow');
    await navigate(pathTo('schedules', saved.scheduleName));
  }

  return (
    <Form submit="Save" run={save} close={close}>
      <Group grow>
        <TextInput
          name="scheduleName"
          label="Name"
          required
          disabled={!!schedule}
          defaultValue={schedule?.scheduleName}
          data-autofocus
        />
        <Autocomplete
          name="task"
          label="Task"
          required
          limit={20}
          data={useTaskNames()}
          defaultValue={schedule?.taskDefinitionName}
        />
      </Group>
      <Group grow>
        <TextInput
          label="Cron expression"
          required
          placeholder="30 2 * * MON-FRI"
          value={expression}
          onChange={({ target }) => setExpression(target.value)}
        />
        <Autocomplete
          label="Time zone"
          required
          limit={20}
          data={Intl.supportedValuesOf('timeZone')}
          value={timeZone}
          onChange={setTimeZone}
        />
      </Group>
      <Preview expression={expression.trim()} timeZone={timeZone} />
      <Group grow>
        <NativeSelect
          name="overlap"
          label="If the last run has not ended"
          data={choices(OVERLAPS)}
          defaultValue={start.overlap}
        />
        <NativeSelect
          name="catchUp"
          label="After downtime"
          data={choices(CATCH_UPS)}
          defaultValue={start.catchUp}
        />
      </Group>
      <Group grow>
        <TextInput
          name="catchUpWindow"
          label="Catch up within"
          required
          defaultValue={start.catchUpWindow}
        />
        <TextInput
          name="overdueAfter"
          label="Overdue after"
          placeholder="Never"
          defaultValue={start.overdueAfter ?? ''}
        />
        <TextInput
          name="version"
          label="App version"
          placeholder="The default"
          defaultValue={start.version ?? ''}
        />
      </Group>
      <LinesInput
        name="args"
        label="Arguments"
        description="One a line."
        defaultValue={start.arguments.join('\n')}
      />
      <LinesInput
        name="properties"
        label="Properties"
        description="One key=value a line."
        defaultValue={printPairs(start.properties)}
      />
    </Form>
  );
}

function Preview(typed: { expression: string; timeZone: string }): ReactNode {
  const [expression] = useDebouncedValue(typed.expression, 250);
  const [timeZone] = useDebouncedValue(typed.timeZone, 250);
  const { data, error } = useData(
    ['preview', expression, timeZone],
    () => client.schedules.preview({ expression, timeZone, count: 4 }),
    { pushed: false, enabled: !!expression },
  );
  if (error) return <ErrorNote error={error} />;
  return (
    expression &&
    data && (
      <Note tone="busy" title="Next firings">
        <NextTimes times={data} />
      </Note>
    )
  );
}
