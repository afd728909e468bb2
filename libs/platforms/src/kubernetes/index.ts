import { AuthorizationV1Api } from '@kubernetes/client-node';
import { isReservedVariable, mapValues, MillraceError, variableName } from '@millrace/contracts';
import type { Account, PlatformSettings } from '@millrace/settings';
import type { Adapter } from '../adapters.js';
import { portOf, serviceOf } from './app-service.js';
import { Cluster, explained } from './cluster.js';
import { KubernetesApps } from './kubernetes-apps.js';
import { KubernetesPlatform } from './kubernetes-platform.js';
import { checkTaskName } from './names.js';
import { podOptions, type PodOptions } from './options.js';
import { podTemplate } from './pod-template.js';
import { probesOf } from './probes.js';

const TASK_RIGHTS = [
  ...['create', 'list', 'watch', 'patch', 'delete'].map((verb) => ({ verb, resource: 'pods' })),
  { verb: 'get', resource: 'pods', subresource: 'log' },
  { verb: 'create', resource: 'secrets' },
];
const JOB_RIGHTS = ['create', 'delete'].map((verb) => ({ verb, group: 'batch', resource: 'jobs' }));

const own = (account: PlatformSettings): Account<'kubernetes'> => account as Account<'kubernetes'>;

export const kubernetes: Adapter = {
  open: async (account, context) => new KubernetesPlatform(own(account), context),

  checkName: checkTaskName,

  check(_taskName, { app, args, appProperties, deployerProperties }, account) {
    const options = checked(
      app.uri,
      mapValues(deployerProperties, ({ value }) => value),
      account,
    );
    if (options.entryPointStyle !== 'shell') return;
    const keys = [
      ...Object.keys(appProperties),
      ...args.flatMap((each) => /^--([^=]+)=/.exec(each)?.[1] ?? []),
    ];
    const reserved = keys.map(variableName).find(isReservedVariable);
    if (!reserved) return;
    throw new MillraceError('INVALID_LAUNCH', {
      kind: 'invalid',
      message: `In the shell style a property would set ${reserved}, which is Millrace's own or changes how programs are run.`,
      remedy: 'Set it with the deployer property kubernetes.environmentVariables.',
    });
  },

  async probe(account) {
    const { configuration, namespace, server } = new Cluster(own(account));
    const { createJob } = podOptions({}, account.deployerProperties);
    const reviews = new AuthorizationV1Api(configuration);
    const missing: string[] = [];
    for (const right of [...TASK_RIGHTS, ...(createJob ? JOB_RIGHTS : [])]) {
      const body = { spec: { resourceAttributes: { ...right, namespace } } };
      const { status } = await explained(reviews.createSelfSubjectAccessReview({ body }));
      if (!status?.allowed) missing.push(Object.values(right).join(' '));
    }
    if (missing.length === 0) return `It may run tasks in ${namespace} at ${server}`;
    throw new MillraceError('PLATFORM_FORBIDDEN', {
      kind: 'forbidden',
      message: `In the namespace ${namespace} it may not: ${missing.join(', ')}.`,
      remedy: "Bind it to the launcher's Role of the Helm chart.",
    });
  },

  apps: {
    open: async (account, context) => new KubernetesApps(own(account), context),
    check({ app, kind, properties, deployerProperties }, account) {
      const options = checked(app.uri, deployerProperties, account);
      const instance = { stream: '', label: '', isSpring: kind === 'jar', properties };
      serviceOf(instance, options, '');
      probesOf(options, portOf(instance, options));
    },
  },
};

/** Whatever would keep a Pod from being described is thrown now. */
function checked(
  uri: string,
  properties: Record<string, string>,
  account: PlatformSettings,
): PodOptions {
  const options = podOptions(properties, account.deployerProperties);
  const inputs = { properties: {}, secretProperties: {}, args: [], env: {}, secretEnv: {} };
  podTemplate({ ...inputs, uri, isSpring: false, secrets: [], stopGraceMs: 0 }, options, '');
  return options;
}
