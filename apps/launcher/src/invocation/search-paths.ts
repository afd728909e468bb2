import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { MillraceError } from '@millrace/contracts';
import { openPromise } from 'yauzl';

const LARGEST_MANIFEST = 16 * 2 ** 20;

/** Java's options that run a jar. `-jar` ignores any class path, so a prefix needs the main class. */
export async function jarOptions(jar: string, classpathPrefix?: string): Promise<string[]> {
  if (!classpathPrefix) return ['-jar', jar];
  // A line that starts with a space continues the one before it.
  const manifest = (await manifestOf(jar)).replace(/\r?\n /g, '');
  const mainClass = /^Main-Class: *(\S+)/im.exec(manifest)?.[1];
  if (mainClass) return ['-cp', classpathPrefix + delimiter + jar, mainClass];
  throw new MillraceError('NO_MAIN_CLASS', {
    kind: 'invalid',
    message: `Cannot start ${jar}: its manifest names no Main-Class.`,
    remedy: 'Register an executable jar.',
  });
}

async function manifestOf(jar: string): Promise<string> {
  const zip = await openPromise(jar);
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName === 'META-INF/MANIFEST.MF' && entry.uncompressedSize <= LARGEST_MANIFEST)
      return await text(await zip.openReadStreamPromise(entry));
  }
  return '';
}

/** What makes a script find modules in further folders. */
export function withModulePath(
  modulePath: string | undefined,
  programsDirectory: string,
): { env: Record<string, string>; nodeOptions: string[] } {
  if (!modulePath) return { env: {}, nodeOptions: [] };
  return {
    env: { NODE_PATH: modulePath, PYTHONPATH: modulePath },
    nodeOptions: ['--import', pathToFileURL(join(programsDirectory, 'module-path.js')).href],
  };
}
