import { absolutePath } from './data-directory.js';
import { badSetting, byName, lookUp, under, type Entry } from './entry.js';
import * as types from './values.js';
import { read } from './values.js';

interface Login {
  username?: string;
  password?: string;
}

export interface MavenRepository extends Login {
  id: string;
  url: string;
  releases: boolean;
  snapshots: boolean;
}

export interface MavenProxy extends Login {
  url: string;
  /** Host names, in which `*` stands for any text. */
  nonProxyHosts: string[];
}

export interface MavenSettings {
  localRepository: string;
  remoteRepositories: MavenRepository[];
  /** Whether `mvn`, with the user's own set-up, is asked for what no other repository has. */
  includeDefaultRemoteRepos: boolean;
  offline: boolean;
  /** Milliseconds. */
  connectTimeout: number;
  /** The longest silence of a server, in milliseconds. */
  requestTimeout: number;
  proxy?: MavenProxy;
}

export function readMaven(spring: Entry[]): MavenSettings {
  const maven = under(spring, 'maven');
  return {
    localRepository:
      read(maven, 'local-repository', types.path) ?? absolutePath('~/.m2/repository', '/'),
    remoteRepositories: [...byName(under(maven, 'remote-repositories'))].map(readRepository),
    includeDefaultRemoteRepos: read(maven, 'include-default-remote-repos', types.boolean) ?? true,
    offline: read(maven, 'offline', types.boolean) ?? false,
    connectTimeout: read(maven, 'connect-timeout', types.count) ?? 10_000,
    requestTimeout: read(maven, 'request-timeout', types.count) ?? 60_000,
    proxy: readProxy(under(maven, 'proxy')),
  };
}

function readRepository([id, entries]: [string, Entry[]]): MavenRepository {
  const url = read(entries, 'url', types.url('https', 'http'));
  if (url === undefined) {
    throw badSetting(
      entries[0] as Entry,
      'belongs to a repository that has no URL',
      `Set maven.remote-repositories.${id}.url.`,
    );
  }
  const enabled = read(entries, 'policy.enabled', types.boolean) ?? true;
  return {
    id,
    url,
    ...readLogin(entries),
    releases: read(entries, 'release-policy.enabled', types.boolean) ?? enabled,
    snapshots: read(entries, 'snapshot-policy.enabled', types.boolean) ?? enabled,
  };
}

const protocol: types.ValueType<string> = {
  placeholder: 'protocol',
  expected: 'http or https',
  parse: (written) => /^https?$/.exec(written.toLowerCase())?.[0],
};

function readProxy(entries: Entry[]): MavenProxy | undefined {
  const host = read(entries, 'host', types.hostName);
  if (host === undefined) return undefined;
  const port = read(entries, 'port', types.port);
  const address = (host.includes(':') ? `[${host}]` : host) + (port ? `:${port}` : '');
  const exempt = read(entries, 'non-proxy-hosts', types.list) ?? [];
  return {
    url: `${read(entries, 'protocol', protocol) ?? 'http'}://${address}`,
    nonProxyHosts: exempt.flatMap((hosts) => hosts.split('|')).filter(Boolean),
    ...readLogin(entries),
  };
}

function readLogin(entries: Entry[]): Login {
  return {
    username: read(entries, 'auth.username', types.text),
    // Not trimmed, as other values are: a space may be part of it.
    password: lookUp(entries, 'auth.password')?.value.toString(),
  };
}
