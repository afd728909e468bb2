import { boolean, duration, path, text, url, type ValueType } from './values.js';

const httpUrl = url('https', 'http');
const secret: ValueType<string> = { ...text, sensitive: true };

/** How each type of account reaches its platform. No launch can change these. */
export const CONNECTIONS = {
  local: { runtime: text },
  kubernetes: {
    namespace: text,
    kubeconfig: path,
    context: text,
    masterUrl: httpUrl,
    oauthToken: secret,
    caCertFile: path,
    clientCertFile: path,
    clientKeyFile: path,
    trustCerts: boolean,
  },
  cloudfoundry: {
    url: httpUrl,
    org: text,
    space: text,
    username: text,
    password: secret,
    clientId: text,
    clientSecret: secret,
    skipSslValidation: boolean,
    pollInterval: duration,
  },
} satisfies Record<string, Record<string, ValueType<unknown>>>;

export type PlatformType = keyof typeof CONNECTIONS;

type Values<Table> = { [Key in keyof Table]?: Table[Key] extends ValueType<infer T> ? T : never };
export type Connection<Type extends PlatformType> = Values<(typeof CONNECTIONS)[Type]>;

interface TypeFacts {
  /** SCDF's name for the type in replies. */
  title: string;
  description: string;
  /** The sections of an SCDF account that hold connection keys; '' is the account itself. */
  springConnection: string[];
  /** The section that holds its limit and deployer properties. */
  springDeployer: string;
  /** A variable's name has lost its capitals, so these deployer keys are spelt anew. */
  deployerKeys: string[];
  required: string[];
}

export const PLATFORM_TYPES: Record<PlatformType, TypeFacts> = {
  local: {
    title: 'Local',
    description: 'Processes on the machine of the launcher',
    springConnection: [],
    springDeployer: '',
    deployerKeys: [
      'javaOpts',
      'javaCmd',
      'javaHomePath',
      'workingDirectoriesRoot',
      'deleteFilesOnExit',
      'envVarsToInherit',
      'shutdownTimeout',
      'useSpringApplicationJson',
      'inheritLogging',
      'debugPort',
      'debugSuspend',
    ],
    required: [],
  },
  kubernetes: {
    title: 'Kubernetes',
    description: 'Pods in a Kubernetes namespace',
    springConnection: ['', 'fabric8'],
    springDeployer: '',
    deployerKeys: [],
    required: [],
  },
  cloudfoundry: {
    title: 'Cloud Foundry',
    description: 'Tasks in a Cloud Foundry space',
    springConnection: ['connection'],
    springDeployer: 'deployment',
    deployerKeys: [],
    required: ['url', 'org', 'space'],
  },
};
