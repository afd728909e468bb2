import { describeError } from '@millrace/contracts';
import type { MavenRepository } from '@millrace/settings';
import { download, sourceOf, type Checksum } from '../downloads/download.js';
import type { FileCache } from '../downloads/file-cache.js';
import { DownloadError, type HttpClient } from '../downloads/http-client.js';
import { MIB, readText } from '../read-text.js';
import {
  fileNameOf,
  folderOf,
  formatCoordinates,
  isSnapshot,
  type Coordinates,
} from './coordinates.js';
import type { Build } from './snapshot-metadata.js';

const CHECKSUMS = ['sha512', 'sha256', 'sha1'];

export class RemoteRepository {
  constructor(
    private readonly settings: MavenRepository,
    private readonly http: HttpClient,
    private readonly cache: FileCache,
  ) {}

  serves(artifact: Coordinates): boolean {
    return folderOf(artifact).endsWith('SNAPSHOT')
      ? this.settings.snapshots
      : this.settings.releases;
  }

  async newestBuild(snapshot: Coordinates, signal: AbortSignal): Promise<Build> {
    const url = this.urlOf(snapshot, 'maven-metadata.xml');
    const xml = await this.readIfPresent(url, signal);
    if (xml === undefined) return { version: snapshot.version, deployedAt: 0 };
    const { newestBuild } = await import('./snapshot-metadata.js');
    try {
      return newestBuild(xml, snapshot);
    } catch (error) {
      throw new DownloadError(url, describeError(error));
    }
  }

  /** The path in the cache of the artifact's file that has `version` in its name. */
  async download(artifact: Coordinates, version: string, signal: AbortSignal): Promise<string> {
    const key = formatCoordinates(artifact);
    const build = { ...artifact, version };
    const url = this.urlOf(artifact, fileNameOf(build));
    const cached = await this.cache.find(key);
    if (cached && !isSnapshot(build)) {
      if ((await this.cache.provenanceOf(cached))?.source === sourceOf(url)) return cached;
    }
    const checksum = await this.checksumOf(url, signal);
    const name = fileNameOf(artifact);
    return download(this.http, this.cache, {
      key,
      name,
      url,
      checksum,
      login: this.settings,
      signal,
    });
  }

  private async checksumOf(file: URL, signal: AbortSignal): Promise<Checksum | undefined> {
    for (const algorithm of CHECKSUMS) {
      const url = new URL(`${file.href}.${algorithm}`);
      const text = await this.readIfPresent(url, signal);
      if (text === undefined) continue;
      // Some tools write the file's name before or after the digits.
      const hex = /\b[\da-f]{40,128}\b/.exec(text.toLowerCase())?.[0];
      if (!hex) throw new DownloadError(url, 'it holds no checksum', 200);
      return { algorithm, hex };
    }
    return undefined;
  }

  private async readIfPresent(url: URL, signal: AbortSignal): Promise<string | undefined> {
    try {
      return await readText((await this.http.get(url, { login: this.settings, signal })).body, MIB);
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof DownloadError)) throw new DownloadError(url, describeError(error));
      // Not only 404: object stores answer 403 for a missing file, and Nexus 400 for an unknown kind.
      if (error.kind !== 'unavailable') return undefined;
      throw error;
    }
  }

  private urlOf(artifact: Coordinates, name: string): URL {
    const url = new URL(this.settings.url);
    // The name may come from the repository's metadata.
    const file = encodeURIComponent(name).replaceAll('%2B', '+');
    url.pathname = `${url.pathname.replace(/\/$/, '')}/${folderOf(artifact)}/${file}`;
    return url;
  }
}
