import { createHash } from 'node:crypto';
import { createReadStream, existsSync, openAsBlob } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { blob } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { ZipFile } from 'yazl';
import type { ContainerSpec } from '../platform.js';
import { Refusal } from './http.js';

type Artifact = NonNullable<ContainerSpec['artifact']>;

const LIBRARIES = ['batch', 'client', 'stream', 'task'];
const BUILDPACKS = {
  jar: 'java_buildpack',
  script: 'nodejs_buildpack',
  executable: 'binary_buildpack',
};
const digests = new Map<string, { version: string; digest: string }>();

/** An app's file as a package for a buildpack. */
export class Bits {
  private readonly isBuiltIn: boolean;
  private readonly isZip: boolean;

  constructor(
    private readonly artifact: Artifact,
    private readonly programsDirectory: string,
  ) {
    this.isBuiltIn = dirname(artifact.path) === programsDirectory;
    this.isZip = /\.zip$/i.test(artifact.path);
  }

  /** None leaves the choice to the foundation. */
  get buildpacks(): string[] {
    return this.isZip ? [] : [BUILDPACKS[this.artifact.kind]];
  }

  /** Undefined where the buildpack knows best. */
  get command(): string[] | undefined {
    const { kind, path } = this.artifact;
    if (kind === 'jar' || this.isZip) return undefined;
    const file = `./${this.isBuiltIn ? 'millrace/' : ''}${basename(path)}`;
    return kind === 'script' ? ['node', file] : [file];
  }

  /** Of the file's content, since a snapshot or an edited script keeps its URI. */
  async digest(): Promise<string> {
    const { path } = this.artifact;
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile()) {
      throw new Refusal(
        `Cannot upload ${path}: there is no such file.`,
        'Put it there, or register the app again with --force and the right --uri.',
      );
    }
    const version = `${stats.size} ${stats.ctimeMs}`;
    const known = digests.get(path);
    if (known?.version === version) return known.digest;
    const hash = createHash('sha256');
    await pipeline(createReadStream(path), hash);
    const digest = hash.digest('hex');
    digests.set(path, { version, digest });
    return digest;
  }

  async zip(): Promise<Blob> {
    const { kind, path } = this.artifact;
    if (kind === 'jar' || this.isZip) return openAsBlob(path);
    const zip = new ZipFile();
    const zipped = Promise.withResolvers<Blob>();
    zip.on('error', zipped.reject);
    if (!this.isBuiltIn) zip.addFile(path, basename(path), { mode: 0o100755 });
    if (kind === 'script') await this.addPackage(zip);
    zip.end();
    blob(zip.outputStream).then(zipped.resolve, zipped.reject);
    return zipped.promise;
  }

  /** A package may import itself by name, so one called `millrace` needs nothing installed. */
  private async addPackage(zip: ZipFile): Promise<void> {
    const { path } = this.artifact;
    const source = await readFile(path, 'utf8');
    const used = LIBRARIES.filter((name) => source.includes(`millrace/${name}`));
    const files = await withImports(
      this.isBuiltIn ? [path] : used.map((name) => join(this.programsDirectory, `${name}.js`)),
    );
    for (const file of files)
      zip.addFile(file, `millrace/${relative(this.programsDirectory, file)}`);
    const manifest = {
      name: 'millrace',
      private: true,
      exports: Object.fromEntries(used.map((name) => [`./${name}`, `./millrace/${name}.js`])),
      ...(files.size > 0 && { engines: { node: '>=26' } }),
    };
    zip.addBuffer(Buffer.from(JSON.stringify(manifest)), 'package.json');
    zip.addBuffer(Buffer.from('{"type":"module"}'), 'millrace/package.json');
  }
}

/** Built programs, and the chunks that they share. */
async function withImports(programs: string[]): Promise<Set<string>> {
  const files = new Set(programs);
  for (const file of files) {
    for (const [, name = ''] of (await readFile(file, 'utf8')).matchAll(/"(\.\/[\w./-]+\.js)"/g)) {
      const imported = join(dirname(file), name);
      if (existsSync(imported)) files.add(imported);
    }
  }
  return files;
}
