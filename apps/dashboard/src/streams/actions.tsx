import { TextInput } from '@mantine/core';
import type { AppStatusResource, StreamDefinitionResource } from '@millrace/client';
import { Pencil, Play, Square, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { FormAction, RiskyAction } from '../parts/action.js';
import { LinesInput } from '../parts/lines-input.js';
import { edited, parsePairs } from '../parts/lines.js';
import { client } from '../server/client.js';

const { streams } = client;

const propertiesInput = (
  <LinesInput
    name="properties"
    label="Properties"
    description="One key=value a line."
    placeholder="deployer.<app>.count=2"
    data-autofocus
  />
);

export function Deployment({
  of: { name, status },
  small,
}: {
  of: StreamDefinitionResource;
  small?: boolean;
}): ReactNode {
  return status === 'undeployed' ? (
    <FormAction
      key="deploy"
      small={small}
      primary={!small}
      label="Deploy"
      role="MODIFY"
      icon={Play}
      title={`Deploy ${name}`}
      run={({ properties }) => streams.deploy(name, parsePairs(properties))}
    >
      {propertiesInput}
    </FormAction>
  ) : (
    <RiskyAction
      small={small}
      label="Undeploy"
      role="DEPLOY"
      icon={Square}
      title={`Undeploy ${name}?`}
      consequence="Its apps are stopped. The definition stays."
      run={() => streams.undeploy(name)}
    />
  );
}

export function StreamActions({ of: stream }: { of: StreamDefinitionResource }): ReactNode {
  const navigate = useNavigate();
  const { name, originalDslText, description, status } = stream;
  return (
    <>
      <FormAction
        label="Edit"
        role="CREATE"
        icon={Pencil}
        title={`Edit ${name}`}
        submit="Save"
        run={(fields) =>
          streams.redefine({
            name,
            definition: edited(fields.definition, originalDslText),
            description: fields.description ?? '',
          })
        }
      >
        <LinesInput
          name="definition"
          label="Definition"
          required
          defaultValue={originalDslText}
          description="If it is deployed, the apps that change are restarted."
        />
        <TextInput name="description" label="Description" defaultValue={description} />
      </FormAction>
      {status !== 'undeployed' && (
        <FormAction
          label="Update"
          role="MODIFY"
          title={`Change properties of ${name}`}
          run={({ properties }) => streams.update(name, { properties: parsePairs(properties) })}
        >
          {propertiesInput}
        </FormAction>
      )}
      <RiskyAction
        label="Destroy"
        role="DESTROY"
        icon={Trash2}
        title={`Destroy ${name}?`}
        consequence="Its apps are stopped, and its definition is removed."
        run={() => streams.destroy(name).then(() => navigate('/streams'))}
      />
      <Deployment of={stream} />
    </>
  );
}

export function Scale({
  of: { streamName, name },
  count,
}: {
  of: AppStatusResource;
  count: number;
}): ReactNode {
  return (
    <FormAction
      small
      label="Scale"
      role="MODIFY"
      title={`Scale ${name}`}
      run={(fields) => streams.scale(streamName, name, Number(fields.count))}
    >
      <TextInput
        type="number"
        name="count"
        label="Instances"
        required
        min={0}
        defaultValue={count}
        data-autofocus
      />
    </FormAction>
  );
}
