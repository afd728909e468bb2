import { Autocomplete, Group, NativeSelect, TextInput } from '@mantine/core';
import {
  type SubscriptionAction,
  type SubscriptionResource,
  TASK_EVENTS,
} from '@millrace/contracts';
import { Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { type Fields, FormAction, notify } from '../parts/action.js';
import { LinesInput } from '../parts/lines-input.js';
import { launchInputs, printPairs } from '../parts/lines.js';
import { client } from '../server/client.js';
import { useTaskNames } from '../tasks/task-names.js';

const ACTIONS = [
  { value: 'log', label: 'Write to the log' },
  { value: 'mail', label: 'Send a mail' },
  { value: 'webhook', label: 'Call a webhook' },
  { value: 'launch', label: 'Launch a task' },
];

const commaList = (text = ''): string[] => text.split(/[,\s]+/).filter(Boolean);

function actionOf(
  { type, url = '', key = '', timeoutSeconds, to, task = '', args, properties }: Fields,
  known?: SubscriptionAction,
): SubscriptionAction {
  if (type === 'webhook') return { type, url, key, timeoutSeconds: Number(timeoutSeconds) };
  if (type === 'mail') return { type, to: commaList(to) };
  if (type === 'launch')
    return {
      type,
      task,
      ...launchInputs({ args, properties }, known?.type === 'launch' ? known : undefined),
    };
  return { type: 'log' };
}

/** Without a subscription, it creates one. */
export function EditSubscription({ of: known }: { of?: SubscriptionResource }): ReactNode {
  async function save(fields: Fields): Promise<void> {
    const definition = {
      name: fields.name ?? '',
      destination: fields.destination,
      taskNames: commaList(fields.taskNames),
      states: commaList(fields.states),
      action: actionOf(fields, known?.action),
      maxAttempts: Number(fields.maxAttempts),
    };
    const { warnings } = await client.events.subscriptions[known ? 'put' : 'create'](definition);
    for (const warning of warnings) notify(warning, 'yellow');
  }
  const button = known
    ? { label: 'Edit', small: true, title: `Edit ${known.name}` }
    : { label: 'New subscription', icon: Plus, primary: true, title: 'New subscription' };
  return (
    <FormAction {...button} role="CREATE" submit="Save" run={save}>
      <Group grow>
        <TextInput
          name="name"
          label="Name"
          required
          readOnly={!!known}
          defaultValue={known?.name}
          data-autofocus
        />
        <TextInput
          name="destination"
          label="Destination"
          required
          defaultValue={known?.destination ?? TASK_EVENTS}
        />
      </Group>
      <Group grow>
        <TextInput
          name="taskNames"
          label="Tasks"
          description="Such as billing-*, report"
          placeholder="All"
          defaultValue={known?.taskNames.join(', ')}
        />
        <TextInput
          name="states"
          label="States"
          description="Such as failed, lost"
          placeholder="All"
          defaultValue={known?.states.join(', ')}
        />
      </Group>
      <ActionInputs action={known?.action ?? { type: 'log' }} />
      <TextInput
        type="number"
        name="maxAttempts"
        label="Attempts before an event becomes a dead letter"
        required
        min={1}
        defaultValue={known?.maxAttempts ?? 5}
      />
    </FormAction>
  );
}

function ActionInputs({ action }: { action: SubscriptionAction }): ReactNode {
  const [type, setType] = useState<string>(action.type);
  const taskNames = useTaskNames();
  const webhook = action.type === 'webhook' ? action : undefined;
  const launch = action.type === 'launch' ? action : undefined;
  return (
    <>
      <NativeSelect
        name="type"
        label="Action"
        data={ACTIONS}
        value={type}
        onChange={({ target }) => setType(target.value)}
      />
      {type === 'mail' && (
        <TextInput
          name="to"
          label="To"
          required
          defaultValue={action.type === 'mail' ? action.to.join(', ') : ''}
        />
      )}
      {type === 'webhook' && (
        <>
          <TextInput name="url" label="URL" required defaultValue={webhook?.url} />
          <TextInput
            name="key"
            label="Signing key"
            required
            placeholder="${secret:HOOK_KEY}"
            autoComplete="off"
            defaultValue={webhook?.key}
          />
          <TextInput
            type="number"
            step="any"
            name="timeoutSeconds"
            label="Timeout in seconds"
            required
            defaultValue={webhook?.timeoutSeconds ?? 10}
          />
        </>
      )}
      {type === 'launch' && (
        <>
          <Autocomplete
            name="task"
            label="Task to launch"
            required
            limit={20}
            data={taskNames}
            defaultValue={launch?.task}
          />
          <LinesInput
            name="args"
            label="Arguments"
            description="One a line. They may name the event’s fields, as in ${event.taskName}."
            defaultValue={launch?.args?.join('\n')}
          />
          <LinesInput
            name="properties"
            label="Properties"
            description="One key=value a line."
            defaultValue={printPairs(launch?.properties)}
          />
        </>
      )}
    </>
  );
}
