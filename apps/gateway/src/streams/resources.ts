// Stored streams as REST shows them, with secrets masked.
import { redactUri } from '@millrace/artifacts';
import {
  type AppStatusResource,
  combinedState,
  type InstanceStatusResource,
  maskProperties,
  maskValue,
  type StreamAppPlan,
  type StreamDefinitionResource,
  type StreamDeploymentResource,
  type StreamReleaseResource,
  type StreamState,
} from '@millrace/contracts';
import { parseStream, printStream } from '@millrace/dsl';
import type { StoredRelease, StoredStream, StreamInstance } from '@millrace/store';
import { stringify } from 'yaml';
import { platformNameIn } from './placement.js';

const DESCRIPTIONS: Record<StreamState, string> = {
  deployed: 'The stream has been successfully deployed',
  deploying: 'The stream is being deployed',
  undeployed: 'The app or group is known to the system, but is not currently deployed',
  partial: 'Some apps have failed, and are being restarted',
  failed: 'The apps have failed, and are being restarted',
  unknown: 'No stream runner is at work',
};

const RELEASE_STATUS = {
  deployed: 'DEPLOYED',
  partial: 'FAILED',
  failed: 'FAILED',
  deploying: 'UNKNOWN',
  unknown: 'UNKNOWN',
  undeployed: 'DELETED',
} as const;

export function maskedStream({ name, dsl }: { name: string; dsl: string }): string {
  return printStream(parseStream(name, dsl), maskValue);
}

/** What was last reported says nothing once the runner is gone. */
function statusOf({ state, version, attended }: StoredStream): StreamState {
  const needsNoReport = state === 'undeployed' || (state === 'deploying' && version !== null);
  return attended || needsNoReport ? state : 'unknown';
}

export function definitionResource(stream: StoredStream): StreamDefinitionResource {
  const { name, dsl, description, reason } = stream;
  const definition = parseStream(name, dsl);
  const dslText = printStream(definition, maskValue);
  const status = statusOf(stream);
  const cause = status === 'unknown' || !reason ? '' : `. ${reason}`;
  return {
    name,
    dslText,
    originalDslText: dslText === printStream(definition) ? dsl : dslText,
    description,
    status,
    statusDescription: DESCRIPTIONS[status] + cause,
  };
}

export function deploymentResource(
  stream: StoredStream,
  release: StoredRelease | undefined,
): StreamDeploymentResource {
  const { name, originalDslText, ...shown } = definitionResource(stream);
  const effective = release?.apps.map((plan) => [
    plan.label,
    {
      ...maskProperties(plan.properties),
      ...deployerPropertiesOf(plan),
      resource: redactUri(plan.app.uri),
      version: plan.app.version,
    },
  ]);
  return {
    streamName: name,
    ...shown,
    deploymentProperties: effective ? JSON.stringify(Object.fromEntries(effective)) : '',
    version: stream.version,
    properties: maskProperties(release?.properties ?? {}),
  };
}

function deployerPropertiesOf(plan: StreamAppPlan): Record<string, string> {
  const all = maskProperties({ ...plan.deployerProperties, count: String(plan.count) });
  return Object.fromEntries(
    Object.entries(all).map(([key, value]) => [`spring.cloud.deployer.${key}`, value]),
  );
}

export function manifestOf({ apps }: StoredRelease): string {
  const documents = apps.map((plan) => ({
    apiVersion: 'skipper.spring.io/v1',
    kind: 'SpringCloudDeployerApplication',
    metadata: { name: plan.label },
    spec: {
      resource: redactUri(plan.app.uri),
      version: plan.app.version,
      applicationProperties: maskProperties(plan.properties),
      deploymentProperties: deployerPropertiesOf(plan),
    },
  }));
  return documents.map((document) => stringify(document, { singleQuote: true })).join('---\n');
}

export function releaseResource(
  stream: StoredStream,
  release: StoredRelease,
): StreamReleaseResource {
  const { name } = stream;
  const { version, action, createdAt, endedAt } = release;
  const statusCode = endedAt ? 'DELETED' : RELEASE_STATUS[statusOf(stream)];
  const outcome = { DEPLOYED: 'complete', FAILED: 'failed', UNKNOWN: 'underway' };
  return {
    name,
    version,
    info: {
      status: { statusCode },
      firstDeployed: createdAt.toISOString(),
      lastDeployed: createdAt.toISOString(),
      deleted: endedAt?.toISOString() ?? null,
      description:
        statusCode === 'DELETED' ? 'Delete complete' : `${action} ${outcome[statusCode]}`,
    },
    pkg: { metadata: { name, version: '1.0.0' } },
    configValues: { raw: JSON.stringify(maskProperties(release.properties)) },
    manifest: { data: manifestOf(release) },
    platformName: platformNameIn(release.properties),
  };
}

function instanceResource(
  { id, stream, label, index, state, reason, restarts, attributes, plan }: StreamInstance,
  attended: boolean,
): InstanceStatusResource {
  return {
    instanceId: `${stream}.${label}-${index}`,
    state: attended || state === 'deploying' ? state : 'unknown',
    guid: String(id),
    attributes: {
      ...attributes,
      guid: String(id),
      kind: plan.kind,
      'skipper.application.name': label,
      'skipper.release.name': stream,
      restarts: String(restarts),
      ...(reason && { reason }),
    },
  };
}

/** One for each app of the instances. */
export function appStatuses(instances: StreamInstance[], attended: boolean): AppStatusResource[] {
  const apps = new Map<string, AppStatusResource>();
  for (const instance of instances.filter(({ wanted }) => wanted)) {
    const { stream, label } = instance;
    const deploymentId = `${stream}.${label}`;
    const earlier = apps.get(deploymentId)?.instances._embedded.appInstanceStatusResourceList ?? [];
    const shown = [...earlier, instanceResource(instance, attended)];
    apps.set(deploymentId, {
      deploymentId,
      name: label,
      streamName: stream,
      state: combinedState(shown.map(({ state }) => state)),
      instances: { _embedded: { appInstanceStatusResourceList: shown } },
    });
  }
  return [...apps.values()];
}
