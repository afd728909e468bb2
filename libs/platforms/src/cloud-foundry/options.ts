import { MillraceError } from '@millrace/contracts';
import { type ValueType, valueTypes } from '@millrace/settings';
import type { EntryPointStyle } from '../entry-point.js';
import { DeployerProperties, items, mebibytes } from '../remote/deployer-properties.js';

const { boolean, duration, oneOf, text } = valueTypes;

/** A bare number is seconds. */
export const timeout: ValueType<number> = {
  ...duration,
  parse: (written) => duration.parse(/^\d+$/.test(written) ? `${written}s` : written, ''),
};

export interface Options {
  memory: number;
  disk: number;
  buildpacks: string[] | undefined;
  stack: string | undefined;
  services: string[];
  /** The app's own variables, which staging sees too. */
  env: Record<string, string>;
  /** A shell line that takes the place of the app's own start command. */
  command: string | undefined;
  style: EntryPointStyle;
  push: boolean;
  stagingTimeoutMs: number;
  startupTimeoutMs: number;
  healthCheck: 'process' | 'port' | 'http';
  healthEndpoint: string;
  /** How long an app may take to pass its first check. */
  healthTimeoutMs: number;
  domain: string | undefined;
  host: string | undefined;
}

/** Throws for a value that is not valid. */
export function optionsOf(given: Record<string, string>, isSpring: boolean): Options {
  const properties = new DeployerProperties(given);
  const own = <T>(type: ValueType<T>, ...keys: string[]): T | undefined =>
    properties.read(type, ...keys.map((key) => `cloudfoundry.${key}`));
  // An account's value has the prefix, so the key without it comes first.
  const size = (key: string): number =>
    properties.read(mebibytes, key, `cloudfoundry.${key}`) ?? 1024;
  const javaOpts = own(text, 'javaOpts');
  const springStyle = own(boolean, 'useSpringApplicationJson') === false ? 'shell' : 'boot';
  return {
    memory: size('memory'),
    disk: size('disk'),
    buildpacks: own(items, 'buildpacks', 'buildpack'),
    stack: own(text, 'stack'),
    services: own(items, 'services') ?? [],
    env: checked({
      ...(javaOpts && { JAVA_OPTS: javaOpts }),
      ...properties.under('cloudfoundry.env'),
    }),
    command: own(text, 'command'),
    style: isSpring ? springStyle : 'exec',
    push: own(boolean, 'pushTaskAppsEnabled') ?? true,
    stagingTimeoutMs: own(timeout, 'stagingTimeout') ?? 900_000,
    startupTimeoutMs: own(timeout, 'startupTimeout') ?? 300_000,
    healthCheck: own(oneOf('process', 'port', 'http'), 'healthCheck') ?? 'process',
    healthEndpoint: own(text, 'healthCheckHttpEndpoint') ?? '/actuator/health',
    healthTimeoutMs: own(timeout, 'healthCheckTimeout') ?? 120_000,
    domain: own(text, 'domain'),
    host: own(text, 'host'),
  };
}

function checked(env: Record<string, string>): Record<string, string> {
  const reserved = Object.keys(env).find((name) => /^(VCAP_|VMC_|PORT$)/i.test(name));
  if (!reserved) return env;
  throw new MillraceError('INVALID_DEPLOYER_PROPERTY', {
    kind: 'invalid',
    message: `Cloud Foundry keeps the variable ${reserved} to itself.`,
    remedy: `Leave out cloudfoundry.env.${reserved}.`,
  });
}
