import {
  ApiException,
  AppsV1Api,
  BatchV1Api,
  CoreV1Api,
  type Configuration,
  createConfiguration,
  HttpMethod,
  KubeConfig,
  RequestContext,
  ServerConfiguration,
  type V1Status,
} from '@kubernetes/client-node';
import { describeError, MillraceError } from '@millrace/contracts';
import type { Account } from '@millrace/settings';
import { type Dispatcher, request } from 'undici';

const REQUEST_PATIENCE_MS = 60_000;
/** So that renewed certificates come into use. */
const POOL_LIFE_MS = 300_000;

/** The client makes a pool of connections for each request, and so a TLS handshake. This shares one. */
class PooledConfig extends KubeConfig {
  private pool: { dispatcher: Dispatcher | undefined; endsAt: number } | undefined;

  override async applySecurityAuthentication(context: RequestContext): Promise<void> {
    await super.applySecurityAuthentication(context);
    if (!this.pool || this.pool.endsAt < Date.now())
      this.pool = { dispatcher: context.getDispatcher(), endsAt: Date.now() + POOL_LIFE_MS };
    if (this.pool.dispatcher) context.setDispatcher(this.pool.dispatcher);
  }
}

/** One namespace of one cluster, with an account's login. */
export class Cluster {
  readonly config = new PooledConfig();
  readonly server: string;
  readonly namespace: string;
  readonly core: CoreV1Api;
  readonly batch: BatchV1Api;
  readonly apps: AppsV1Api;
  readonly configuration: Configuration;

  constructor({ name, connection }: Account<'kubernetes'>) {
    const { config } = this;
    try {
      load(config, connection);
    } catch (cause) {
      // A parser's message goes on to quote the file, which holds credentials.
      throw unusable(name, describeError(cause).split('\n')[0] ?? '');
    }
    if (connection.context) config.setCurrentContext(connection.context);
    const context = config.getContextObject(config.currentContext);
    const cluster = config.getCurrentCluster();
    if (!context || !cluster)
      throw unusable(name, `it has no context "${config.currentContext ?? ''}"`);
    // The client's last resort, which is nobody's cluster.
    if (!connection.masterUrl && config.currentContext === 'loaded-context')
      throw unusable(name, 'there is no kubeconfig, and this is no Pod');
    this.server = cluster.server;
    this.namespace = connection.namespace ?? context.namespace ?? 'default';
    this.configuration = createConfiguration({
      baseServer: new ServerConfiguration(this.server, {}),
      authMethods: { default: config },
      promiseMiddleware: [
        {
          pre: async (call) => (call.setSignal(AbortSignal.timeout(REQUEST_PATIENCE_MS)), call),
          post: async (reply) => reply,
        },
      ],
    });
    this.core = new CoreV1Api(this.configuration);
    this.batch = new BatchV1Api(this.configuration);
    this.apps = new AppsV1Api(this.configuration);
  }

  /** The client's own `Log` cannot tell a broken connection from the end of the log. */
  async log(
    pod: string,
    query: { container: string } & Record<string, string>,
    signal: AbortSignal,
  ): Promise<AsyncIterable<Buffer>> {
    const path = `/api/v1/namespaces/${this.namespace}/pods/${pod}/log`;
    const url = `${this.server}${path}?${new URLSearchParams(query)}`;
    const context = new RequestContext(url, HttpMethod.GET);
    await this.config.applySecurityAuthentication(context);
    const { statusCode, body } = await request(url, {
      headers: context.getHeaders(),
      dispatcher: context.getDispatcher(),
      signal,
      headersTimeout: query.follow ? 0 : REQUEST_PATIENCE_MS,
      bodyTimeout: query.follow ? 0 : REQUEST_PATIENCE_MS,
    });
    if (statusCode === 200) return body;
    throw new ApiException(statusCode, 'Cannot read the log.', await body.text(), {});
  }

  /** What a controller last complained of about an object, such as a Pod that it may not create. */
  async complaintAbout(name: string): Promise<string> {
    const { items } = await this.core
      .listNamespacedEvent({ namespace: this.namespace, fieldSelector: 'reason=FailedCreate' })
      .catch(() => ({ items: [] }));
    const isAbout = (other = ''): boolean => other === name || other.startsWith(`${name}-`);
    return items.findLast(({ involvedObject }) => isAbout(involvedObject.name))?.message ?? '';
  }
}

function load(config: KubeConfig, connection: Account<'kubernetes'>['connection']): void {
  const { masterUrl, kubeconfig, caCertFile, trustCerts = false } = connection;
  const { oauthToken: token, clientCertFile: certFile, clientKeyFile: keyFile } = connection;
  if (masterUrl)
    config.loadFromClusterAndUser(
      {
        name: 'cluster',
        server: masterUrl.replace(/\/$/, ''),
        caFile: caCertFile,
        skipTLSVerify: trustCerts,
      },
      { name: 'user', token, certFile, keyFile },
    );
  else if (kubeconfig) config.loadFromFile(kubeconfig);
  else config.loadFromDefault();
}

function unusable(account: string, why: string): MillraceError {
  return new MillraceError('PLATFORM_NOT_CONFIGURED', {
    kind: 'invalid',
    message: `The cluster of the platform "${account}" is not known: ${why}.`,
    remedy: `Check kubeconfig and context under platforms.${account}.connection, or give master-url there.`,
  });
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiException ? error.code : undefined;
}

/** For `catch`: one status means that the work is done already. */
export function tolerating(status: number): (error: unknown) => undefined {
  return (error) => {
    if (statusOf(error) !== status) throw error;
  };
}

/** The API server's own sentence, or why it was not reached. */
export function explain(error: unknown): string {
  if (!(error instanceof ApiException))
    return describeError((error as Error | undefined)?.cause ?? error);
  try {
    const body: unknown = typeof error.body === 'string' ? JSON.parse(error.body) : error.body;
    return (body as V1Status).message ?? `HTTP ${error.code}`;
  } catch {
    return `HTTP ${error.code}`;
  }
}

/** Gives the errors of some work the API server's words in place of a dump of its reply. */
export function explained<T>(work: Promise<T>): Promise<T> {
  return work.catch((cause: unknown) => {
    throw cause instanceof MillraceError ? cause : new Error(explain(cause), { cause });
  });
}
