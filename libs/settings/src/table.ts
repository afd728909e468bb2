import * as types from './values.js';

interface Setting<T> {
  type: types.ValueType<T>;
  help: string;
  /** Written as a user would write it. */
  default?: string;
  /** Its flag takes no value, and turns the default round. */
  isSwitch?: boolean;
  /** SCDF's name for it. */
  spring?: string;
}

export const DATAFLOW = 'spring.cloud.dataflow';

const postgresUrl = types.url('postgres', 'postgresql');

/** Every setting that has a flag. Its variable, its key in the file and its type follow from here. */
const SETTINGS = {
  port: {
    type: types.port,
    default: '9393',
    help: 'port to listen on; 0 takes any free one',
    spring: 'server.port',
  },
  host: { type: types.hostName, default: '127.0.0.1', help: 'address to listen on' },
  dataDir: {
    type: types.path,
    default: '~/.millrace',
    help: 'folder for the private database, the token, downloads and task output',
  },
  databaseUrl: { type: postgresUrl, help: 'PostgreSQL to use instead of the private one' },
  taskDatabaseUrl: {
    type: postgresUrl,
    help: 'database login given to jars, where Millrace may not create a role',
  },
  brokerUrl: {
    type: types.url('amqp', 'amqps', 'kafka', 'kafkas'),
    help: 'RabbitMQ or Kafka to use instead of the built-in broker',
  },
  maxConcurrentTasks: {
    type: types.count,
    default: '20',
    help: 'most tasks that run together on a platform',
  },
  token: { type: types.token, help: 'access token, instead of the one in the data directory' },
  auth: {
    type: types.boolean,
    default: 'true',
    isSwitch: true,
    help: 'ask for no token; only on a loopback address',
  },
  installPostgres: {
    type: types.boolean,
    default: 'false',
    isSwitch: true,
    help: 'install PostgreSQL without asking, if the machine has none',
  },
  messagePrincipal: {
    type: types.text,
    default: 'broker',
    help: 'name under which launch messages are audited',
  },
  allowedHosts: { type: types.list, default: '', help: 'further host names to answer to' },
  url: {
    type: types.url('http', 'https'),
    help: 'address at which tasks reach the gateway',
    spring: `${DATAFLOW}.server.uri`,
  },
  tlsCert: { type: types.path, help: 'PEM certificate, with its chain, to serve HTTPS with' },
  tlsKey: { type: types.path, help: 'its private key' },
  trustedProxies: {
    type: types.list,
    default: '',
    help: 'addresses or ranges of proxies whose X-Forwarded-* headers count',
  },
  oidcIssuer: { type: types.url('https', 'http'), help: 'OpenID Connect provider to log in with' },
  oidcClientId: { type: types.text, help: "Millrace's client id there" },
  oidcClientSecret: { type: types.token, help: 'its secret, unless it is a public client' },
  oidcAudience: { type: types.text, help: 'audience of bearer tokens (default: the client id)' },
  oidcScopes: { type: types.list, default: 'openid,profile,email', help: 'scopes to ask for' },
  oidcRolesClaim: { type: types.text, default: 'roles', help: 'claim that lists roles' },
  oidcTasksClaim: {
    type: types.text,
    default: 'millrace_tasks',
    help: 'claim that lists task name patterns',
  },
  logFormat: { type: types.oneOf('text', 'json'), default: 'text', help: 'form of the log' },
  logEvents: {
    type: types.boolean,
    default: 'false',
    isSwitch: true,
    help: 'log every change of state, not only trouble',
  },
  otlpEndpoint: {
    type: types.url('http', 'https'),
    help: 'OpenTelemetry collector to send traces to',
  },
  healthPort: { type: types.port, help: 'port for the health check of a service that runs alone' },
  secretsDir: {
    type: types.path,
    help: 'folder with one file for each secret (default: "secrets" in the data directory)',
  },
  inheritEnv: {
    type: types.list,
    default: '',
    help: 'further variables that tasks inherit: names, or patterns such as AWS_*',
  },
  outputLimit: { type: types.size, default: '16MiB', help: 'most output kept of one attempt' },
  launcherLease: {
    type: types.duration,
    default: '30s',
    help: 'how long a launcher may be silent before its executions are lost',
  },
  launcherLabels: {
    type: types.list,
    default: '',
    help: 'labels of this launcher, which a task can ask for',
  },
  launcherCapacity: {
    type: types.count,
    help: "most slots in use on this launcher (default: only the platform's limit)",
  },
  autoCreateTaskDefinitions: {
    type: types.boolean,
    default: 'false',
    isSwitch: true,
    help: 'define a task when an app is launched by its own name',
    spring: `${DATAFLOW}.task.auto-create-task-definitions`,
  },
  carryOverProperties: {
    type: types.boolean,
    default: 'false',
    isSwitch: true,
    help: "start each launch from the last one's properties, as SCDF does",
  },
  schedulesEnabled: {
    type: types.boolean,
    default: 'true',
    help: 'whether schedules are offered and run',
    spring: `${DATAFLOW}.features.schedules-enabled`,
  },
  smtpUrl: { type: types.url('smtp', 'smtps'), help: 'mail server for alerts' },
  mailFrom: { type: types.text, help: 'sender of alert mail' },
  deadLetterThreshold: {
    type: types.count,
    default: '1',
    help: 'number of dead letters in one group that raises an alert',
  },
  retentionAge: { type: types.duration, help: 'remove finished executions older than this' },
  retentionCount: { type: types.count, help: 'keep this many finished executions of each task' },
} satisfies Record<string, Setting<unknown>>;

type Table = typeof SETTINGS;
type Defaulted = {
  [K in keyof Table]: Table[K] extends { default: string } ? K : never;
}[keyof Table];
type Value<K extends keyof Table> = NonNullable<ReturnType<Table[K]['type']['parse']>>;

/** Durations are in milliseconds, sizes in bytes, and paths absolute. */
export type ScalarSettings = { [K in Defaulted]: Value<K> } & {
  [K in Exclude<keyof Table, Defaulted>]?: Value<K>;
};

export interface NamedSetting extends Setting<unknown> {
  name: string;
  key: string;
  variable: string;
  flag: string;
}

export const namedSettings: NamedSetting[] = Object.entries<Setting<unknown>>(SETTINGS).map(
  ([name, setting]) => {
    const key = name.replace(/[A-Z]/g, '-$&').toLowerCase();
    const variable = `MILLRACE_${key.replaceAll('-', '_').toUpperCase()}`;
    const flag = setting.isSwitch && setting.default === 'true' ? `--no-${key}` : `--${key}`;
    return { ...setting, name, key, variable, flag };
  },
);

export interface SettingFlag {
  /** The property of commander's options that the flag sets. */
  name: string;
  /** In commander's syntax: `--port <number>`. */
  flags: string;
  description: string;
}

/** Declare these with no default: a flag's value outranks the variable and the file. */
export const settingFlags: SettingFlag[] = [
  { name: 'config', flags: '--config <file>', description: 'YAML file of settings' },
  ...namedSettings.map(({ name, flag, type, help, isSwitch, default: fallback }) => ({
    name,
    flags: isSwitch ? flag : `${flag} <${type.placeholder}>`,
    description: fallback && !isSwitch ? `${help} (default: ${fallback})` : help,
  })),
];
