import { Accordion, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import {
  type AppOption,
  type DefinitionSummary,
  PLATFORM_NAME_PROPERTY,
} from '@millrace/contracts';
import { isTerminal, parseTask, stepLabel, type TaskApp } from '@millrace/dsl';
import { type ReactNode, useMemo, useState } from 'react';
import { defaultOf, keyOf, typeOf, useOptions } from '../apps/options.js';
import { QUEUE, useShowLaunch } from '../executions/actions.js';
import { type Fields, Form } from '../parts/action.js';
import { LinesInput } from '../parts/lines-input.js';
import { parseLines, parsePairs } from '../parts/lines.js';
import { Loaded } from '../parts/notes.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';

/** Each input for an option is named for its launch property. */
export default function LaunchForm({
  task,
  close,
}: {
  task: DefinitionSummary;
  close(): void;
}): ReactNode {
  const show = useShowLaunch();
  const apps = useMemo(
    () => parseTask('task', task.dslText).apps.filter((app) => !isTerminal(app)),
    [task.dslText],
  );
  const platforms =
    useData(['platforms'], () => client.tasks.platforms(), { pushed: false }).data ?? [];
  // A step's options are read when it is first opened, and stay in the form when it is closed.
  const [opened, setOpened] = useState<string[]>([]);

  async function launch({ args, more, ...options }: Fields): Promise<void> {
    const deploymentProps = { ...(options as Record<string, string>), ...parsePairs(more) };
    show(
      await client.tasks.launch({
        name: task.name,
        args: parseLines(args),
        deploymentProps,
        ...QUEUE,
      }),
    );
  }

  return (
    <Form submit="Launch" run={launch} close={close}>
      {task.composed ? (
        <Accordion
          variant="contained"
          keepMountedMode="display-none"
          onChange={(label) => label && setOpened([...opened, label])}
        >
          {apps.map((app) => (
            <Accordion.Item key={stepLabel(app)} value={stepLabel(app)}>
              <Accordion.Control fz="sm">Options of {stepLabel(app)}</Accordion.Control>
              <Accordion.Panel>
                {opened.includes(stepLabel(app)) && <OptionInputs app={app} task={task} />}
              </Accordion.Panel>
            </Accordion.Item>
          ))}
        </Accordion>
      ) : (
        apps[0] && <OptionInputs app={apps[0]} task={task} />
      )}
      <LinesInput
        name="args"
        label="Arguments"
        description="One a line, passed exactly as typed."
      />
      <LinesInput
        name="more"
        label="Other properties"
        description="One key=value a line."
        placeholder="deployer.*.timeout=30m"
      />
      {platforms.length > 1 && (
        <NativeSelect
          name={PLATFORM_NAME_PROPERTY}
          label="Platform"
          data={[
            { value: '', label: 'As saved, or the default' },
            ...platforms.map(({ name }) => name),
          ]}
        />
      )}
    </Form>
  );
}

function OptionInputs({ app, task }: { app: TaskApp; task: DefinitionSummary }): ReactNode {
  const prefix = `app.${stepLabel(app)}.`;
  const usualValue = (option: AppOption): string =>
    task.properties[prefix + option.id] ??
    task.properties[prefix + option.name] ??
    app.args[option.id] ??
    app.args[option.name] ??
    defaultOf(option);
  return (
    <Stack gap="xs">
      <Loaded from={useOptions({ type: 'task', name: app.name })}>
        {(options) =>
          options.length === 0 ? (
            <Text size="sm" c="dimmed">
              The app {app.name} describes no options.
            </Text>
          ) : (
            options.map((option) => (
              <OptionInput
                key={option.id}
                option={option}
                label={keyOf(option, options)}
                name={prefix + option.id}
                usual={usualValue(option)}
              />
            ))
          )
        }
      </Loaded>
    </Stack>
  );
}

function OptionInput({
  option,
  label,
  name,
  usual,
}: {
  label: string;
  option: AppOption;
  name: string;
  usual: string;
}): ReactNode {
  const type = typeOf(option);
  const common = { name, label, description: option.description };
  if (/^boolean$/i.test(type))
    return (
      <NativeSelect
        {...common}
        data={[{ value: '', label: usual ? `As usual (${usual})` : 'Not set' }, 'true', 'false']}
      />
    );
  return (
    <TextInput
      {...common}
      placeholder={usual}
      type={/^(int|integer|long|short)$/i.test(type) ? 'number' : 'text'}
    />
  );
}
