import { Button, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { describeError } from '@millrace/contracts';
import type { Edge } from '@xyflow/react';
import { type ReactNode, useState } from 'react';
import { isControl, type StepNode, titleOf } from '../graph/drawing.js';
import { LinesInput } from '../parts/lines-input.js';
import { parsePairs, printPairs } from '../parts/lines.js';
import type { Design } from './design.js';
import { isFixed, withCondition, withData, withLink, without } from './edits.js';

/** Edits what is selected. With it, all that the mouse can do can be done by keyboard. */
export function Inspector({ design }: { design: Design }): ReactNode {
  const node = design.drawing.nodes.find(({ selected }) => selected);
  const edge = design.drawing.edges.find(({ selected }) => selected);
  const removable = node ? !isFixed(node) && node : edge;
  return (
    <Stack w={230} p="sm" gap="sm" className="scrolls" role="group" aria-label="Selection">
      {node ? (
        <NodeForm key={node.id} node={node} design={design} />
      ) : edge ? (
        <LinkForm edge={edge} design={design} />
      ) : (
        <Help />
      )}
      {removable && (
        <Button
          size="xs"
          variant="default"
          onClick={() => design.edit((last) => without(last, [removable.id]))}
        >
          Remove
        </Button>
      )}
    </Stack>
  );
}

function Help(): ReactNode {
  return [
    'Drag an app onto the canvas, or click it to add it at the end.',
    'Connect two nodes by dragging from the dot on the right of one to the dot on the left of the other.',
    'Select a link to give it an exit status, which makes it a transition. Select an app to set its label and options.',
  ].map((text) => (
    <Text key={text} size="xs" c="dimmed">
      {text}
    </Text>
  ));
}

function LinkForm({ edge: { id, label }, design }: { edge: Edge; design: Design }): ReactNode {
  return (
    <TextInput
      size="xs"
      label="Exit status"
      description="Such as FAILED, an exit code, or * for any. Empty for a plain link."
      value={typeof label === 'string' ? label : ''}
      onChange={({ target: { value } }) => design.edit((last) => withCondition(last, id, value))}
    />
  );
}

function NodeForm({
  node: { id, data },
  design: { drawing, edit },
}: {
  node: StepNode;
  design: Design;
}): ReactNode {
  const [error, setError] = useState<string>();
  function setOptions(text: string): void {
    try {
      const properties = parsePairs(text);
      edit((last) => withData(last, id, { properties }));
      setError(undefined);
    } catch (problem) {
      setError(describeError(problem));
    }
  }
  const targets = drawing.nodes
    .filter((other) => other.id !== id && other.data.name !== 'START')
    .map((other) => ({ value: other.id, label: titleOf(other.data) }));
  return (
    <>
      <Text size="sm" fw={600}>
        {data.name}
      </Text>
      {!isControl(data) && (
        <>
          <TextInput
            size="xs"
            label="Label"
            value={data.metadata?.label ?? ''}
            onChange={({ target: { value } }) =>
              edit((last) => withData(last, id, { metadata: { label: value || undefined } }))
            }
          />
          <LinesInput
            size="xs"
            label="Options"
            description="One key=value a line."
            error={error}
            defaultValue={printPairs(data.properties)}
            onChange={({ target }) => setOptions(target.value)}
          />
        </>
      )}
      {data.name !== 'END' && (
        <form
          onSubmit={(event) => {
            event.preventDefault();
            const target = String(new FormData(event.currentTarget).get('target'));
            edit((last) => withLink(last, id, target));
          }}
        >
          <NativeSelect size="xs" name="target" label="Link to" data={targets} />
          <Button size="xs" variant="default" type="submit" mt={6} fullWidth>
            Add the link
          </Button>
        </form>
      )}
    </>
  );
}
