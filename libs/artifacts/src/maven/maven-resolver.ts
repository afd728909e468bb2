import { createReadStream } from 'node:fs';
import { dirname, join } from 'node:path';
import { MillraceError } from '@millrace/contracts';
import type { MavenSettings } from '@millrace/settings';
import { kindOf } from '../app-uri.js';
import type { FileCache } from '../downloads/file-cache.js';
import { DownloadError, HttpClient } from '../downloads/http-client.js';
import { Recent } from '../downloads/recent.js';
import { changeStamp, fileStats } from '../file-stats.js';
import {
  fileNameOf,
  folderOf,
  formatCoordinates,
  isSnapshot,
  type Coordinates,
} from './coordinates.js';
import { RemoteRepository } from './remote-repository.js';
import { runMaven } from './run-maven.js';
import type { Build } from './snapshot-metadata.js';

/** Maven takes seconds to start, so it is asked about a snapshot less often than a repository is. */
const MAVEN_RECHECK_MS = 60_000;

/** One look for an artifact, and what went wrong in each place. */
interface Search {
  artifact: Coordinates;
  signal: AbortSignal;
  failures: DownloadError[];
  mavenFailure?: string;
}

/** Looks in the local repository, then the configured ones, then wherever the user's Maven does. */
export class MavenResolver {
  private readonly remotes: RemoteRepository[];
  private readonly askedMaven = new Recent(MAVEN_RECHECK_MS);

  constructor(
    private readonly settings: MavenSettings,
    private readonly cache: FileCache,
    private readonly cacheDirectory: string,
  ) {
    const http = new HttpClient(settings);
    const reachable = settings.offline ? [] : settings.remoteRepositories;
    this.remotes = reachable.map((remote) => new RemoteRepository(remote, http, cache));
  }

  async resolve(artifact: Coordinates, signal: AbortSignal): Promise<string> {
    const search: Search = { artifact, signal, failures: [] };
    const path = await (isSnapshot(artifact)
      ? this.findSnapshot(search)
      : this.findRelease(search));
    if (path) return path;
    throw this.notFound(search);
  }

  /** The local repository is the user's, and is left alone. */
  async evict(artifact: Coordinates): Promise<void> {
    this.askedMaven.forget(formatCoordinates(artifact));
    await this.cache.evict(formatCoordinates(artifact));
  }

  private async findRelease(search: Search): Promise<string | undefined> {
    const { artifact, signal } = search;
    let path = (await this.local(artifact)) ?? (await this.cache.find(formatCoordinates(artifact)));
    for (const remote of this.remotesFor(artifact)) {
      path ??= await noting(search, remote.download(artifact, artifact.version, signal));
    }
    return path ?? this.throughMaven(search);
  }

  /** As in Maven, the newest build wins, whether it was installed here or deployed. */
  private async findSnapshot(search: Search): Promise<string | undefined> {
    const { artifact, signal } = search;
    const localPath = this.localPath(artifact);
    const local = await fileStats(localPath);
    const builds = await this.deployedBuilds(search);
    // A silent remote may have had the newest build, which must not give way to an older one.
    const someUnknown = this.settings.offline || search.failures.length > 0;
    const cached = someUnknown ? await this.cache.find(formatCoordinates(artifact)) : undefined;
    const downloaded = cached ? await fileStats(cached) : undefined;
    const newestHere = Math.max(local?.mtimeMs ?? -1, downloaded?.mtimeMs ?? -1);

    for (const { remote, version, deployedAt } of builds) {
      if (deployedAt <= newestHere) break;
      const path = await noting(search, remote.download(artifact, version, signal));
      if (path) return path;
    }
    if (downloaded?.mtimeMs === newestHere) return cached;

    // Only `mvn install` writes this file. Without it, the local build is an earlier download.
    const installed = await fileStats(join(dirname(localPath), 'maven-metadata-local.xml'));
    const isCurrent = local && (installed || this.askedMaven.has(formatCoordinates(artifact)));
    return isCurrent ? this.local(artifact) : this.throughMaven(search);
  }

  private async deployedBuilds(search: Search): Promise<(Build & { remote: RemoteRepository })[]> {
    const builds = await Promise.all(
      this.remotesFor(search.artifact).map(async (remote) => {
        const build = await noting(search, remote.newestBuild(search.artifact, search.signal));
        return build ? [{ ...build, remote }] : [];
      }),
    );
    return builds.flat().sort((a, b) => b.deployedAt - a.deployedAt);
  }

  private async throughMaven(search: Search): Promise<string | undefined> {
    const { artifact, signal } = search;
    const { offline, includeDefaultRemoteRepos, localRepository } = this.settings;
    if (includeDefaultRemoteRepos && !offline) {
      const run = { localRepository, cwd: this.cacheDirectory, signal };
      search.mavenFailure = await runMaven(artifact, run);
      this.askedMaven.mark(formatCoordinates(artifact));
    }
    return this.local(artifact);
  }

  private async local(artifact: Coordinates): Promise<string | undefined> {
    const path = this.localPath(artifact);
    const stats = await fileStats(path);
    if (!stats) return undefined;
    if (kindOf(path) !== 'executable') return path;

    // Maven keeps no file modes, so a program is run from a copy.
    const source = changeStamp(stats);
    const copy = await this.cache.find(path);
    if (copy && (await this.cache.provenanceOf(copy))?.source === source) return copy;
    const content = {
      [Symbol.asyncIterator]: () => createReadStream(path)[Symbol.asyncIterator](),
    };
    return this.cache.store(path, fileNameOf(artifact), content, { source });
  }

  private localPath(artifact: Coordinates): string {
    return join(this.settings.localRepository, folderOf(artifact), fileNameOf(artifact));
  }

  private remotesFor(artifact: Coordinates): RemoteRepository[] {
    return this.remotes.filter((remote) => remote.serves(artifact));
  }

  private notFound({ artifact, failures, mavenFailure }: Search): MillraceError {
    const { localRepository, offline } = this.settings;
    return new MillraceError('MAVEN_ARTIFACT_NOT_FOUND', {
      kind: failures.some(({ kind }) => kind === 'unavailable') ? 'unavailable' : 'unprocessable',
      message: [
        `The Maven artifact ${formatCoordinates(artifact)} is not in ${localRepository}.`,
        ...failures.map(({ message }) => message),
        ...(mavenFailure ? [`mvn failed: ${mavenFailure}`] : []),
      ].join('\n'),
      remedy: offline
        ? 'Install it there, or turn off the setting maven.offline.'
        : 'Check the coordinates, and name its repository and login under maven.remote-repositories.',
    });
  }
}

/** A failed download leaves the search to go on. Any other error, such as a wrong checksum, ends it. */
async function noting<T>(search: Search, attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (!(error instanceof DownloadError)) throw error;
    search.failures.push(error);
    return undefined;
  }
}
