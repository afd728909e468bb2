import type {
  V1Container,
  V1EnvVar,
  V1PodSpec,
  V1ResourceRequirements,
} from '@kubernetes/client-node';
import { maskArguments, maskValue, MillraceError } from '@millrace/contracts';
import { isImage } from '../adapters.js';
import { entryPoint } from '../entry-point.js';
import type { AppInputs, ContainerSpec } from '../platform.js';
import { invalidProperty } from './binder.js';
import { MAIN_CONTAINER } from './names.js';
import type { InitContainer, PodOptions } from './options.js';

export type Workload = AppInputs & Pick<ContainerSpec, 'uri' | 'secrets' | 'stopGraceMs'>;

export interface PodTemplate {
  spec: V1PodSpec & { containers: [V1Container]; initContainers: V1Container[] };
  /** For the Secret that the spec refers to. */
  secretData: Record<string, string>;
}

export function imageOf(uri: string): string {
  if (isImage(uri)) return uri.replace(/^docker:(\/\/)?/i, '');
  throw new MillraceError('NOT_AN_IMAGE', {
    kind: 'unprocessable',
    message: 'Kubernetes runs only container images, and this app is not one.',
    remedy: 'Register it with --uri docker:image:tag, or choose a local platform.',
  });
}

/** What tasks and stream apps have in common. No secret value is in the spec. */
export function podTemplate(app: Workload, options: PodOptions, secretName: string): PodTemplate {
  const { args, env, secretEnv } = entryPoint(app, options.entryPointStyle ?? 'exec');
  const secretData: Record<string, string> = {};
  const holdsSecret = (text: string): boolean =>
    app.secrets.some((secret) => secret && text.includes(secret));
  const hidden = (name: string, value: string): V1EnvVar => {
    const key = String(Object.keys(secretData).length);
    secretData[key] = value;
    return { name, valueFrom: { secretKeyRef: { name: secretName, key } } };
  };
  const variable = ([name, value]: [string, string]): V1EnvVar =>
    holdsSecret(value) || (maskValue(name, value) !== value && name !== 'MILLRACE_URL')
      ? hidden(name, value)
      : { name, value: literal(value) };

  const given = [
    ...Object.entries(env).map(variable),
    ...Object.entries(secretEnv).map(([name, value]) => hidden(name, value)),
  ];
  const authored = [
    ...assignments(options.environmentVariables).map(variable),
    ...references(options),
  ];
  const isOurs = ({ name }: V1EnvVar): boolean =>
    /^(MILLRACE_|SPRING_APPLICATION_JSON$)/.test(name);
  const variables = new Map(
    [...given, ...authored, ...given.filter(isOurs)].map((each) => [each.name, each]),
  );
  const masked = maskArguments(args);
  // The kubelet puts a variable's value in place of `$(NAME)`.
  const shownArgs = args.map((argument, index) => {
    if (argument === masked[index] && !holdsSecret(argument)) return literal(argument);
    const name = `MILLRACE_ARGUMENT_${index}`;
    variables.set(name, hidden(name, argument));
    return `$(${name})`;
  });

  const main: V1Container = {
    name: MAIN_CONTAINER,
    image: imageOf(app.uri),
    imagePullPolicy: options.imagePullPolicy ?? 'IfNotPresent',
    command: words(options.containerCommand),
    args: shownArgs,
    env: [...variables.values()],
    envFrom: [
      ...(options.configMapRefs ?? []).map((name) => ({ configMapRef: { name } })),
      ...(options.secretRefs ?? []).map((name) => ({ secretRef: { name } })),
    ],
    resources: resourcesOf(options),
    volumeMounts: options.volumeMounts,
    securityContext: options.containerSecurityContext,
    lifecycle: options.lifecycle,
    ports: options.containerPorts?.map((containerPort) => ({ containerPort })),
  };
  const pullSecrets = new Set(
    [options.imagePullSecret ?? [], options.imagePullSecrets ?? []].flat(),
  );
  const inits = [options.initContainer ?? [], options.initContainers ?? []].flat();
  return {
    secretData,
    spec: {
      containers: [main],
      initContainers: inits.map((each) => initContainer(each, variable)),
      imagePullSecrets: [...pullSecrets].map((name) => ({ name })),
      volumes: options.volumes,
      nodeSelector: options.nodeSelector,
      tolerations: options.tolerations,
      affinity: options.affinity,
      securityContext: options.podSecurityContext,
      priorityClassName: options.priorityClassName,
      shareProcessNamespace: options.shareProcessNamespace,
      // Without this policy, it could not find the gateway or the database by a Service's name.
      ...(options.hostNetwork && { hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' }),
      terminationGracePeriodSeconds:
        options.terminationGracePeriodSeconds ?? Math.ceil(app.stopGraceMs / 1000),
      // A Service called millrace would set MILLRACE_PORT and the like.
      enableServiceLinks: false,
    },
  };
}

/** Keeps the kubelet from reading `$(NAME)` in users' text. */
function literal(text: string): string {
  return text.replaceAll('$', () => '$$');
}

export function words(command: string | undefined): string[] | undefined {
  return command
    ?.match(/(?:"[^"]*"|'[^']*'|\S)+/g)
    ?.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

function assignments(written: string[] = []): [string, string][] {
  return written.map((assignment) => {
    const [, name, value = ''] = /^([^=\s]+)=(.*)$/s.exec(assignment) ?? [];
    if (name) return [name, value.replace(/^'(.*)'$/s, '$1')];
    throw invalidProperty(
      'kubernetes.environmentVariables',
      'has an item without a name and "="',
      "Write A=1,B='x,y'.",
    );
  });
}

function references({ secretKeyRefs = [], configMapKeyRefs = [] }: PodOptions): V1EnvVar[] {
  return [...configMapKeyRefs, ...secretKeyRefs].map(
    ({ envVarName, dataKey: key, secretName, configMapName }) => {
      const name = secretName ?? configMapName;
      if (!envVarName || !key || !name)
        throw invalidProperty(
          'kubernetes.secretKeyRefs or configMapKeyRefs',
          'has an incomplete item',
          'Give envVarName, dataKey, and secretName or configMapName.',
        );
      return {
        name: envVarName,
        valueFrom: { [secretName ? 'secretKeyRef' : 'configMapKeyRef']: { name, key } },
      };
    },
  );
}

function resourcesOf({ limits = {}, requests = {} }: PodOptions): V1ResourceRequirements {
  const amounts = ({
    cpu,
    memory,
    ephemeralStorage,
    gpuVendor,
    gpuCount,
  }: typeof limits): Record<string, string> => ({
    ...(cpu && { cpu }),
    ...(memory && { memory }),
    ...(ephemeralStorage && { 'ephemeral-storage': ephemeralStorage }),
    ...(gpuVendor &&
      gpuCount && { [gpuVendor.includes('/') ? gpuVendor : `${gpuVendor}/gpu`]: gpuCount }),
  });
  return { limits: amounts(limits), requests: amounts(requests) };
}

function initContainer(
  { containerName, imageName, commands, environmentVariables, ...rest }: InitContainer,
  variable: (entry: [string, string]) => V1EnvVar,
): V1Container {
  return {
    name: containerName ?? 'init',
    image: imageName,
    command: commands,
    env: assignments(environmentVariables).map(variable),
    ...rest,
  };
}
