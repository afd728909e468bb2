import { parseAppUri } from '@millrace/artifacts';
import { MillraceError } from '@millrace/contracts';
import { type PlatformSettings, type ValueType, valueTypes } from '@millrace/settings';
import { ENTRY_POINT_STYLES, type EntryPointStyle } from '../entry-point.js';
import { DeployerProperties, items, mebibytes } from '../remote/deployer-properties.js';
import type { Order } from './order.js';

const { boolean, oneOf, text } = valueTypes;

const cores: ValueType<number> = {
  placeholder: 'cores',
  expected: 'a number of cores, such as 2, 0.5 or 500m',
  parse(written) {
    const [, amount, milli] = /^(\d+(?:\.\d+)?)(m?)$/.exec(written) ?? [];
    const value = Number(amount) / (milli ? 1000 : 1);
    return value >= 0.01 ? value : undefined;
  },
};

const words: ValueType<string[]> = {
  placeholder: 'command',
  expected: 'a program and its arguments, with double quotes around any that holds a space',
  parse: (written) =>
    written.match(/(?:[^\s"]|"[^"]*")+/g)?.map((word) => word.replaceAll('"', '')),
};

export interface DockerOptions extends Pick<Order, 'pull' | 'options' | 'command' | 'keep'> {
  network: string;
  style: EntryPointStyle;
}

/** Throws for a value that is not valid. Each goes after an `=`, so none can be a further option. */
export function dockerOptions(given: Record<string, string>): DockerOptions {
  const properties = new DeployerProperties(given);
  const own = <T>(key: string, type: ValueType<T>): T | undefined =>
    properties.read(type, `local.docker.${key}`);
  const each = (option: string, key: string): string[] =>
    (own(key, items) ?? []).map((item) => `--${option}=${item}`);
  const memory = properties.read(mebibytes, 'memory');
  const cpu = properties.read(cores, 'cpu');
  const ports = each('publish', 'portMappings');
  // Like any local task, it then reaches a gateway and a database that listen on loopback.
  const network = own('network', text) || (ports.length > 0 ? 'bridge' : 'host');
  return {
    network,
    style: own('entryPointStyle', oneOf(...ENTRY_POINT_STYLES)) ?? 'exec',
    pull: own('pull', oneOf('missing', 'always', 'never')) ?? 'missing',
    command: own('containerCommand', words),
    keep: own('deleteContainerOnExit', boolean) === false,
    options: [
      `--network=${network}`,
      // As process 1, a program would not die of SIGTERM.
      ...(own('init', boolean) === false ? [] : ['--init']),
      ...(memory ? [`--memory=${memory}m`, `--memory-swap=${memory}m`] : []),
      ...(cpu ? [`--cpus=${cpu}`] : []),
      ...ports,
      ...each('volume', 'volumeMounts'),
      ...each('add-host', 'additionalHosts'),
    ],
  };
}

export function checkAccount({ name, user }: PlatformSettings): void {
  if (!user) return;
  throw new MillraceError('IMAGE_NOT_SUPPORTED', {
    kind: 'unprocessable',
    message: `The platform "${name}" confines its tasks to the user ${user}, which a container would escape.`,
    remedy: 'Run the image on a platform that names no user.',
  });
}

export function imageOf(uri: string): string {
  const parsed = parseAppUri(uri);
  if (parsed.scheme !== 'docker') throw new Error(`${parsed.scheme}: names no image.`);
  return parsed.image;
}
