import { describeError } from '@millrace/contracts';
import type { RegistryLogin } from '@millrace/settings';
import { DownloadError, type HttpClient, type HttpResponse } from '../downloads/http-client.js';
import { MIB, readText } from '../read-text.js';
import { imageReference, registryLogin } from './reference.js';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];
const LOOPBACK = /^(localhost|127(\.\d+){3})(:\d+)?$/;

/** Asks an image's registry for its manifest. Resolves to what is wrong, if anything is. */
export async function checkImage(
  image: string,
  logins: RegistryLogin[],
  http: HttpClient,
): Promise<string | undefined> {
  const { host, repository, reference } = imageReference(image);
  const login = registryLogin(image, logins);
  try {
    const scheme = LOOPBACK.test(host) ? 'http' : 'https';
    const url = new URL(`${scheme}://${host}/v2/${repository}/manifests/${reference}`);
    // HEAD, which Docker Hub does not count as a pull.
    const asking = { method: 'HEAD', headers: { accept: MANIFEST_TYPES.join(', ') } } as const;
    const first = await http.get(url, { ...asking, alsoTake: 401 });
    if (first.statusCode === 200) return undefined;
    const realm = tokenUrl(first, repository);
    // The challenge may come from a host that the registry redirected to, which is owed no login.
    const owed = first.url.origin === url.origin ? login : undefined;
    if (realm && url.protocol === 'https:' && realm.protocol !== 'https:')
      return `The registry ${host} asks for a login over a connection that is not encrypted.`;
    const access = realm ? { token: await fetchToken(realm, owed, http) } : { login: owed };
    await http.get(first.url, { ...asking, ...access });
    return undefined;
  } catch (error) {
    const { status, reason } = error instanceof DownloadError ? error : { status: 0, reason: '' };
    if (status === 404) return `The registry ${host} has no image ${image}.`;
    if (status !== 401 && status !== 403)
      return `The registry ${host} could not be asked: ${reason || describeError(error)}.`;
    return `The registry ${host} does not show ${image} ${login ? `to ${login.username}` : 'without a login'}. Check the name, and the login in spring.cloud.dataflow.container.registry-configurations.`;
  }
}

/** Undefined unless the registry wants a bearer token. */
function tokenUrl({ headers }: HttpResponse, repository: string): URL | undefined {
  const challenge = String(headers['www-authenticate']);
  if (!/^Bearer /i.test(challenge)) return undefined;
  const parameter = (name: string): string | undefined =>
    new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1];
  const url = new URL(parameter('realm') ?? '');
  const service = parameter('service');
  if (service) url.searchParams.set('service', service);
  url.searchParams.set('scope', parameter('scope') ?? `repository:${repository}:pull`);
  return url;
}

async function fetchToken(
  realm: URL,
  login: RegistryLogin | undefined,
  http: HttpClient,
): Promise<string> {
  const { body } = await http.get(realm, { login });
  const answer = JSON.parse(await readText(body, MIB)) as Record<string, string>;
  return answer.token ?? answer.access_token ?? '';
}
