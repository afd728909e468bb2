import { basename, normalize } from 'node:path/posix';
import { unescape } from 'node:querystring';
import { MillraceError } from '@millrace/contracts';
import {
  fileNameOf,
  formatCoordinates,
  parseCoordinates,
  type Coordinates,
} from './maven/coordinates.js';
import { redactUri } from './redact.js';

export type AppUri =
  | { scheme: 'file'; path: string }
  | { scheme: 'http'; url: URL; sha256: string | undefined }
  | { scheme: 'maven'; coordinates: Coordinates }
  | { scheme: 'docker'; image: string; repository: string; version: string }
  | { scheme: 'builtin'; name: string };

export type ArtifactKind = 'jar' | 'script' | 'executable';

/** The version of an app whose URI gives none. */
export const LATEST = 'latest';

const MAX_URI_LENGTH = 8192;
const IMAGE = /^(?=\w)((?:[\w.-]+(?::\d+)?\/)?[\w./-]+)(?::(\w[\w.-]*))?(?:@sha256:([\da-f]+))?$/;

const REMEDIES = {
  file: 'Give the absolute path of a file: file:///opt/jobs/report.sh.',
  http: 'Write https://[user:password@]host/path[#sha256=<64 hex digits>], with the password percent-encoded.',
  maven: 'Write maven://group:artifact[:extension[:classifier]]:version, with one exact version.',
  docker: 'Write docker:image[:tag].',
  builtin: 'Write builtin:name, such as builtin:timestamp.',
  any: 'Start it with file:, http:, https: or maven:. A file on the server is file:///opt/jobs/report.sh.',
};

export function parseAppUri(uri: string): AppUri {
  if (uri.length > MAX_URI_LENGTH || /\p{Cc}/u.test(uri.trim())) {
    throw new MillraceError('INVALID_APP_URI', {
      kind: 'invalid',
      message: `The URI holds a control character, or more than ${MAX_URI_LENGTH} characters.`,
      remedy: REMEDIES.any,
    });
  }
  const [, scheme = '', rest = ''] = /^(\w+):(.*)$/s.exec(uri.trim()) ?? [];
  const withoutSlashes = rest.replace(/^\/\//, '');
  switch (scheme.toLowerCase()) {
    case 'file':
      return parseFile(rest) ?? refuse(uri, REMEDIES.file);
    case 'http':
    case 'https':
      return parseHttp(uri.trim()) ?? refuse(uri, REMEDIES.http);
    case 'maven':
      return {
        scheme: 'maven',
        coordinates: parseCoordinates(withoutSlashes) ?? refuse(uri, REMEDIES.maven),
      };
    case 'docker':
      return parseImage(withoutSlashes) ?? refuse(uri, REMEDIES.docker);
    case 'builtin':
      if (!/^(\w+\.)?\w[\w-]*$/.test(rest)) refuse(uri, REMEDIES.builtin);
      return { scheme: 'builtin', name: rest };
    default:
      return refuse(uri, REMEDIES.any);
  }
}

// Not read as a URL: people paste paths as they are, with spaces, "#", "?" and a lone "%".
function parseFile(rest: string): AppUri | undefined {
  const path = unescape(rest.replace(/^\/\/(localhost)?(?=\/)/, ''));
  const hasHost = /^\/\/(?!\/|localhost\/)/.test(rest);
  if (hasHost || !path.startsWith('/') || path.endsWith('/') || path.includes('\0'))
    return undefined;
  return { scheme: 'file', path: normalize(path) };
}

function parseHttp(uri: string): AppUri | undefined {
  if (!/^https?:\/\/[^/]/i.test(uri) || !URL.canParse(uri)) return undefined;
  const url = new URL(uri);
  const sha256 = /^#sha256=([\da-f]{64})$/i.exec(url.hash)?.[1]?.toLowerCase();
  // Any other fragment is most likely a checksum that would go unchecked.
  return url.hash && !sha256 ? undefined : { scheme: 'http', url, sha256 };
}

function parseImage(image: string): AppUri | undefined {
  const [, repository, tag, digest] = IMAGE.exec(image) ?? [];
  if (!repository) return undefined;
  return { scheme: 'docker', image, repository, version: tag ?? digest ?? LATEST };
}

function refuse(uri: string, remedy: string): never {
  // In a malformed URI there is no telling where a password starts.
  const shown = redactUri(uri.trim().replace(/^(\w+:\/\/)?.*@/, '$1******@'));
  throw new MillraceError('INVALID_APP_URI', {
    kind: 'invalid',
    message: `"${shown}" is not a URI of an app.`,
    remedy,
  });
}

/** The name of the file that a URI stands for; an image has none. */
export function fileName(uri: AppUri): string {
  switch (uri.scheme) {
    case 'file':
      return basename(uri.path);
    case 'http':
      return unescape(basename(uri.url.pathname));
    case 'maven':
      return fileNameOf(uri.coordinates);
    case 'builtin':
      return `${uri.name}.js`;
    case 'docker':
      return '';
  }
}

export function kindOf(name: string): ArtifactKind {
  if (/\.[jw]ar$/i.test(name)) return 'jar';
  return /\.[cm]?[jt]s$/i.test(name) ? 'script' : 'executable';
}

export function versionOf(uri: string): string {
  const parsed = parseAppUri(uri);
  if (parsed.scheme === 'maven') return parsed.coordinates.version;
  if (parsed.scheme === 'docker') return parsed.version;
  // An extension starts with a letter, so `tool-1.2` keeps all of its version.
  const stem = fileName(parsed).replace(/([-.]metadata)?\.[a-z][a-z\d]*$/i, '');
  return /^.*-(\d.*)$/.exec(stem)?.[1] ?? LATEST;
}

/** Whether two URIs name the same program, at any versions. Logins and checksums do not count. */
export function sameButForVersion(a: string, b: string): boolean {
  return withoutVersion(a) === withoutVersion(b);
}

function withoutVersion(uri: string): string {
  const parsed = parseAppUri(uri);
  const version = versionOf(uri);
  // A repository's layout has the version twice: report/1.2/report-1.2.jar.
  const stripped = (path: string): string => {
    const at = path.lastIndexOf(`-${version}`);
    const rest = at < 0 ? path : path.slice(0, at) + path.slice(at + version.length + 1);
    return rest.replace(`/${version}/`, '/');
  };
  switch (parsed.scheme) {
    case 'file':
      return `file:${stripped(parsed.path)}`;
    case 'http':
      return parsed.url.origin + stripped(unescape(parsed.url.pathname));
    case 'maven':
      return `maven:${formatCoordinates({ ...parsed.coordinates, version: '' })}`;
    case 'docker':
      return `docker:${parsed.repository}`;
    case 'builtin':
      return `builtin:${parsed.name}`;
  }
}

/** The text of an execution's `resourceUrl`, as SCDF writes it. */
export function describeResource(uri: string): string {
  const parsed = parseAppUri(uri);
  switch (parsed.scheme) {
    case 'file':
      return `URL [file:${parsed.path}]`;
    case 'http':
      return `URL [${redactUri(parsed.url.href)}]`;
    case 'maven':
      return formatCoordinates(parsed.coordinates);
    case 'docker':
      return `Docker Resource [docker:${parsed.image}]`;
    case 'builtin':
      return `builtin:${parsed.name}`;
  }
}
