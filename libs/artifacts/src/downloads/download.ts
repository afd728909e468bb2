import { createHash } from 'node:crypto';
import { describeError, MillraceError } from '@millrace/contracts';
import { redactUri } from '../redact.js';
import type { FileCache, Provenance } from './file-cache.js';
import {
  DownloadError,
  type GetOptions,
  type HttpClient,
  type HttpResponse,
} from './http-client.js';

const MAX_BYTES = 4 * 1024 ** 3;

export interface Checksum {
  algorithm: string;
  hex: string;
}

export interface Download extends Pick<GetOptions, 'login' | 'signal'> {
  /** What the file is cached under. */
  key: string;
  name: string;
  url: URL;
  checksum?: Checksum;
  /** The cached copy to use when the server cannot be reached. */
  fallback?: string;
}

/** The path of the URL's content in the cache. A cached copy is kept if the server confirms it. */
export async function download(
  http: HttpClient,
  cache: FileCache,
  { key, name, url, checksum, login, signal, fallback }: Download,
): Promise<string> {
  const source = sourceOf(url);
  const cached = await cache.find(key);
  const known = cached ? await cache.provenanceOf(cached) : undefined;
  const conditions = known?.source === source ? conditionsOf(known) : {};

  let response: HttpResponse;
  try {
    response = await http.get(url, { login, conditions, signal });
  } catch (error) {
    if (fallback && error instanceof DownloadError && error.kind === 'unavailable') return fallback;
    throw error;
  }
  if (cached && response.statusCode === 304) return cached;

  // The body may fail before the cache starts to read it; reading then throws the same error.
  response.body.on('error', () => undefined);
  try {
    const content = verified(url, response.body, checksum);
    return await cache.store(key, name, content, { source, ...validatorsOf(response) });
  } finally {
    response.body.destroy();
  }
}

/** The URL without the parts that may be secret. */
export function sourceOf(url: URL): string {
  return url.origin + url.pathname;
}

function conditionsOf({ etag, lastModified }: Provenance): Record<string, string> {
  if (etag) return { 'if-none-match': etag };
  return lastModified ? { 'if-modified-since': lastModified } : {};
}

function validatorsOf({ headers }: HttpResponse): Omit<Provenance, 'source'> {
  const lastModified = headers['last-modified']?.toString();
  // Dates are in whole seconds, so a file that was sent in the second of its last change may
  // change again under the same date.
  const settled = Date.parse(String(headers.date)) > Date.parse(String(lastModified));
  return { etag: headers.etag?.toString(), lastModified: settled ? lastModified : undefined };
}

async function* verified(
  url: URL,
  body: AsyncIterable<Buffer>,
  checksum: Checksum | undefined,
): AsyncIterable<Buffer> {
  const hash = checksum && createHash(checksum.algorithm);
  let size = 0;
  try {
    for await (const chunk of body) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new Error('the file is larger than 4 GiB');
      hash?.update(chunk);
      yield chunk;
    }
  } catch (error) {
    throw new DownloadError(url, `the transfer ended early (${describeError(error)})`);
  }
  // The system would run an empty file as a script that succeeds.
  if (size === 0) throw new DownloadError(url, 'the file is empty', 200);
  const actual = hash?.digest('hex');
  if (checksum && actual !== checksum.hex) {
    throw new MillraceError('CHECKSUM_MISMATCH', {
      kind: 'unprocessable',
      message: `${redactUri(url.href)} has the ${checksum.algorithm} checksum ${actual}, not ${checksum.hex}.`,
      remedy: 'The file is damaged or was replaced. Publish it again, or correct its checksum.',
    });
  }
}
