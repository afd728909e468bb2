import { Button, Group, TextInput } from '@mantine/core';
import type { DefinitionResource } from '@millrace/client';
import { useMutation } from '@tanstack/react-query';
import { ReactFlowProvider } from '@xyflow/react';
import { type ReactNode, useState } from 'react';
import { useNavigate, useParams } from 'react-router';
import { LinesInput } from '../parts/lines-input.js';
import { edited, parsePairs, printPairs } from '../parts/lines.js';
import { pathTo } from '../parts/links.js';
import { ErrorNote, Loaded } from '../parts/notes.js';
import { Page } from '../parts/page.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';
import { useMay } from '../server/session.js';
import { Board } from './board.js';
import { useDesign } from './design.js';
import { TextEditor } from './text-editor.js';

export default function DesignerPage(): ReactNode {
  const { name } = useParams();
  const start = useData(
    ['designer', name],
    async () => {
      const [apps, task] = await Promise.all([
        client.apps.list({ type: 'task', defaultVersion: true }),
        name ? client.tasks.get(name) : undefined,
      ]);
      return { apps: apps.map((app) => app.name), task };
    },
    { pushed: false },
  );
  return (
    <Page title={name ? `Edit ${name}` : 'New task'}>
      <Loaded from={start}>{(found) => <Designer key={found.task?.revision} {...found} />}</Loaded>
    </Page>
  );
}

function Designer({
  apps,
  task,
}: {
  apps: string[];
  task: DefinitionResource | undefined;
}): ReactNode {
  const navigate = useNavigate();
  const design = useDesign(task?.dslText ?? '');
  const [name, setName] = useState(task?.name ?? '');
  const [description, setDescription] = useState(task?.description ?? '');
  const savedProperties = printPairs(task?.properties);
  const [properties, setProperties] = useState(savedProperties);

  async function save(): Promise<unknown> {
    if (design.problem) throw new Error(`The graph is not finished. ${design.problem}`);
    const pairs = edited(properties, savedProperties);
    const change = {
      name: name.trim(),
      description,
      properties: pairs === undefined ? undefined : parsePairs(pairs),
    };
    return task
      ? client.tasks.update({ ...change, definition: edited(design.text, task.dslText) })
      : client.tasks.create({ ...change, definition: design.text });
  }
  const { mutate, error, isPending } = useMutation({
    mutationFn: save,
    onSuccess: () => navigate(pathTo('tasks', name.trim())),
  });

  return (
    <>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          mutate();
        }}
      >
        <Group align="flex-end">
          {!task && (
            <TextInput
              label="Name"
              required

              w={260}
              value={name}
              onChange={({ target }) => setName(target.value)}
            />
          )}
          <TextInput
            label="Description"
            flex={1}
            value={description}
            onChange={({ target }) => setDescription(target.value)}
          />
          {useMay('CREATE') && (
            <Button type="submit" loading={isPending}>
              Save
            </Button>
          )}
        </Group>
      </form>
      <ErrorNote error={error} />
      <TextEditor text={design.text} apps={apps} onChange={design.type} />
      <ReactFlowProvider>
        <Board design={design} apps={apps} />
      </ReactFlowProvider>
      <LinesInput
        label="Saved properties"
        description="They apply to every launch. One key=value a line."
        placeholder="deployer.*.retries=2"
        value={properties}
        onChange={({ target }) => setProperties(target.value)}
      />
    </>
  );
}
