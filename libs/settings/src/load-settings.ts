import { isIPv4 } from 'node:net';
import { join } from 'node:path';
import { MillraceError } from '@millrace/contracts';
import { absolutePath, type Environment } from './data-directory.js';
import { toProperties, under, type Entry } from './entry.js';
import { readMaven, type MavenSettings } from './maven.js';
import { readPlatforms, type PlatformSettings } from './platforms.js';
import { readRegistries, type RegistryLogin } from './registries.js';
import {
  fileEntries,
  flagEntries,
  springEntries,
  variableEntries,
  withVariables,
} from './sources.js';
import { DATAFLOW, namedSettings, type ScalarSettings } from './table.js';
import { refuseMisspeltKeys } from './unknown-keys.js';
import { count, read } from './values.js';

export interface Settings extends ScalarSettings {
  secretsDir: string;
  /** App properties that every task gets. */
  commonProperties: Record<string, string>;
  /** App properties that every stream app gets. */
  commonStreamProperties: Record<string, string>;
  maven: MavenSettings;
  registries: RegistryLogin[];
  /** Never empty. */
  platforms: PlatformSettings[];
}

export interface SettingSources {
  /** Commander's options, declared from `settingFlags`. */
  flags?: Readonly<Record<string, unknown>>;
  /** Further words of the command line, each `--spring.style.name=value`. */
  properties?: readonly string[];
  env?: Environment;
  cwd?: string;
}

/** From high to low: flags, `MILLRACE_*` variables, the settings file, SCDF's names, defaults. */
export function loadSettings({
  flags = {},
  properties = [],
  env = process.env,
  cwd = process.cwd(),
}: SettingSources = {}): Settings {
  const springOverrides = springEntries(properties, env, cwd);
  const config = flags.config ?? env.MILLRACE_CONFIG;
  const file = config ? fileEntries(absolutePath(String(config), cwd), springOverrides) : [];
  refuseMisspeltKeys(file);

  const overrides = [...variableEntries(env, cwd), ...flagEntries(flags, cwd)];
  const spring = [...file, ...springOverrides];
  const filledSpring = withVariables(spring, env);
  const scalars = readScalars([...withVariables(file, env), ...overrides], filledSpring, cwd);
  refuseOpenAccess(scalars);
  refuseHalves(scalars);

  const limitOverride = read(overrides, 'max-concurrent-tasks', count);
  return {
    ...scalars,
    secretsDir: scalars.secretsDir ?? join(scalars.dataDir, 'secrets'),
    commonProperties: toProperties([
      ...under(spring, `${DATAFLOW}.application-properties.task`),
      ...under(file, 'common-properties'),
    ]),
    commonStreamProperties: toProperties([
      ...under(spring, `${DATAFLOW}.application-properties.stream`),
      ...under(file, 'common-stream-properties'),
    ]),
    maven: readMaven(filledSpring),
    registries: readRegistries(filledSpring),
    platforms: readPlatforms(file, spring, scalars.maxConcurrentTasks, env).map((platform) =>
      platform.name === 'default' && limitOverride
        ? { ...platform, maxConcurrentTasks: limitOverride }
        : platform,
    ),
  };
}

function readScalars(own: Entry[], spring: Entry[], cwd: string): ScalarSettings {
  const values = namedSettings.map((setting) => {
    const { name, type, default: fallback } = setting;
    const value =
      read(own, name, type) ??
      (setting.spring ? read(spring, setting.spring, type) : undefined) ??
      (fallback === undefined ? undefined : type.parse(fallback, cwd));
    return [name, value];
  });
  return Object.fromEntries(values) as ScalarSettings;
}

function refuseOpenAccess({ auth, host }: ScalarSettings): void {
  const isLoopback = /^(localhost|::1)$/i.test(host) || (isIPv4(host) && host.startsWith('127.'));
  if (auth || isLoopback) return;
  throw new MillraceError('INVALID_SETTING', {
    kind: 'invalid',
    message: `With no token, anyone who can reach ${host} could run programs on this machine.`,
    remedy: 'Leave out --no-auth (the setting "auth: false"), or listen on 127.0.0.1.',
  });
}

function refuseHalves({ tlsCert, tlsKey, oidcIssuer, oidcClientId }: ScalarSettings): void {
  const pairs = {
    '--tls-cert and --tls-key': [tlsCert, tlsKey],
    '--oidc-issuer and --oidc-client-id': [oidcIssuer, oidcClientId],
  };
  for (const [names, [first, second]] of Object.entries(pairs)) {
    if (!first === !second) continue;
    throw new MillraceError('INVALID_SETTING', {
      kind: 'invalid',
      message: `Only one of ${names} is set.`,
      remedy: 'Give both, or neither.',
    });
  }
}
