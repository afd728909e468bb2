import type { RegistryLogin } from '@millrace/settings';

const DOCKER_HUB = 'registry-1.docker.io';

export interface ImageReference {
  /** The host that serves the registry's API. */
  host: string;
  repository: string;
  /** A digest if there is one, or else a tag. */
  reference: string;
}

/** Reads an image's name as Docker does. */
export function imageReference(image: string): ImageReference {
  const [named = '', digest] = image.split('@');
  const [, name = '', tag = 'latest'] = /^(.*?)(?::([^:/]+))?$/.exec(named) ?? [];
  const [first = '', ...rest] = name.split('/');
  const hasHost = rest.length > 0 && /[.:A-Z]|^localhost$/.test(first);
  const host = hasHost ? apiHost(first) : DOCKER_HUB;
  const path = hasHost ? rest.join('/') : name;
  const repository = host === DOCKER_HUB && !path.includes('/') ? `library/${path}` : path;
  return { host, repository, reference: digest ?? tag };
}

export function registryLogin(image: string, logins: RegistryLogin[]): RegistryLogin | undefined {
  const { host } = imageReference(image);
  return logins.find((login) => login.username && apiHost(login.host) === host);
}

function apiHost(host: string): string {
  return /^(index\.)?docker\.io$/i.test(host) ? DOCKER_HUB : host.toLowerCase();
}
