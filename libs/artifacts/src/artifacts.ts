import { join } from 'node:path';
import { MillraceError, type AppOption, type BootVersion } from '@millrace/contracts';
import type { MavenSettings, RegistryLogin } from '@millrace/settings';
import { fileName, kindOf, parseAppUri, type AppUri, type ArtifactKind } from './app-uri.js';
import { download } from './downloads/download.js';
import { FileCache } from './downloads/file-cache.js';
import { HttpClient } from './downloads/http-client.js';
import { Recent } from './downloads/recent.js';
import { SharedWork } from './downloads/shared-work.js';
import { fileStats } from './file-stats.js';
import { checkImage } from './images/check-image.js';
import { MavenResolver } from './maven/maven-resolver.js';
import { ReadingCache } from './metadata/reading-cache.js';
import type { Options } from './metadata/spring-metadata.js';
import { redactUri } from './redact.js';

export interface Artifact {
  path: string;
  kind: ArtifactKind;
}

export interface ArtifactsOptions {
  cacheDirectory: string;
  builtInDirectory: string;
  maven: MavenSettings;
  registries?: RegistryLogin[];
  /** Milliseconds for which a download counts as current without asking its server again. */
  recheckAfter?: number;
}

type RemoteUri = Extract<AppUri, { scheme: 'http' | 'maven' }>;

/** Turns the URIs of apps into files on this machine, and reads the options that they describe. */
export class Artifacts {
  private readonly builtInDirectory: string;
  private readonly cache: FileCache;
  private readonly http: HttpClient;
  private readonly maven: MavenResolver;
  private readonly registries: RegistryLogin[];
  private readonly optionCache: ReadingCache<Options>;
  private readonly bootVersions: ReadingCache<BootVersion | null>;
  private readonly checked: Recent;
  private readonly paths = new Map<string, string>();
  private readonly lookups = new SharedWork<string>();

  constructor({
    cacheDirectory,
    builtInDirectory,
    maven,
    registries = [],
    recheckAfter = 5000,
  }: ArtifactsOptions) {
    this.registries = registries;
    this.builtInDirectory = builtInDirectory;
    this.cache = new FileCache(cacheDirectory);
    this.http = new HttpClient({ ...maven, proxy: undefined });
    this.maven = new MavenResolver(maven, this.cache, cacheDirectory);
    this.optionCache = new ReadingCache(recheckAfter, async (path) =>
      (await import('./metadata/read-metadata.js')).readMetadata(path),
    );
    this.bootVersions = new ReadingCache(recheckAfter, async (path) =>
      (await import('./metadata/read-boot-version.js')).readBootVersion(path),
    );
    this.checked = new Recent(recheckAfter);
  }

  /** A local file is not looked at: starting it is what shows whether it is there. */
  async fetch(uri: string, signal?: AbortSignal): Promise<Artifact> {
    const parsed = parseAppUri(uri);
    return { path: await this.locate(uri, parsed, signal), kind: kindOf(fileName(parsed)) };
  }

  /** Why a launch would not find the app, which is downloaded if need be. An image is only asked for. */
  async problemWith(uri: string): Promise<string | undefined> {
    try {
      const parsed = parseAppUri(uri);
      if (parsed.scheme === 'docker')
        return await checkImage(parsed.image, this.registries, this.http);
      if (await fileStats(await this.locate(uri, parsed))) return undefined;
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
    }
    return `Nothing was found at ${redactUri(uri)}.`;
  }

  /** The list is shared between callers. It is empty when the metadata cannot be read. */
  async options(
    { uri, metadataUri }: { uri: string; metadataUri?: string | null },
    { exhaustive = false }: { exhaustive?: boolean } = {},
  ): Promise<AppOption[]> {
    const source = metadataUri || uri;
    const parsed = parseAppUri(source);
    if (!metadataUri && parsed.scheme !== 'builtin' && kindOf(fileName(parsed)) !== 'jar')
      return [];
    const options = await this.optionCache.get(source, async () =>
      parsed.scheme === 'builtin'
        ? join(this.builtInDirectory, `${parsed.name}.metadata.json`)
        : this.locate(source, parsed),
    );
    return options?.[exhaustive ? 'all' : 'visible'] ?? [];
  }

  /** The Spring Boot version that a jar names. Null for other apps, and for a jar that cannot be had. */
  async bootVersion(uri: string): Promise<BootVersion | null> {
    const parsed = parseAppUri(uri);
    if (kindOf(fileName(parsed)) !== 'jar') return null;
    return (await this.bootVersions.get(uri, () => this.locate(uri, parsed))) ?? null;
  }

  /** Forgets what was downloaded and read from a URI. Tasks that run from it are not disturbed. */
  async evict(uri: string): Promise<void> {
    const parsed = parseAppUri(uri);
    if (parsed.scheme === 'http') await this.cache.evict(parsed.url.href);
    if (parsed.scheme === 'maven') await this.maven.evict(parsed.coordinates);
    this.paths.delete(uri);
    this.optionCache.forget(uri);
    this.bootVersions.forget(uri);
  }

  private async locate(uri: string, parsed: AppUri, signal?: AbortSignal): Promise<string> {
    switch (parsed.scheme) {
      case 'file':
        return parsed.path;
      case 'builtin':
        return join(this.builtInDirectory, fileName(parsed));
      case 'http':
      case 'maven':
        return this.lookups.join(uri, (shared) => this.locateRemote(uri, parsed, shared), signal);
      case 'docker':
        throw new MillraceError('IMAGE_NOT_SUPPORTED', {
          kind: 'unprocessable',
          message: `The container image ${parsed.image} is not a file that can be read or run here.`,
          remedy: 'Give the URI of a file, or choose a platform that runs images.',
        });
    }
  }

  private async locateRemote(uri: string, parsed: RemoteUri, signal: AbortSignal): Promise<string> {
    const known = this.checked.has(uri) && this.paths.get(uri);
    if (known && (await fileStats(known))) return known;
    const path =
      parsed.scheme === 'maven'
        ? await this.maven.resolve(parsed.coordinates, signal)
        : await this.download(parsed, signal);
    this.paths.set(uri, path);
    this.checked.mark(uri);
    return path;
  }

  private async download(uri: AppUri & { scheme: 'http' }, signal: AbortSignal): Promise<string> {
    const { url, sha256 } = uri;
    const cached = await this.cache.find(url.href);
    // A checksum admits one content only, so the server has nothing new to tell.
    if (cached && sha256) return cached;
    return download(this.http, this.cache, {
      key: url.href,
      name: fileName(uri),
      url,
      checksum: sha256 ? { algorithm: 'sha256', hex: sha256 } : undefined,
      fallback: cached,
      signal,
    });
  }
}
