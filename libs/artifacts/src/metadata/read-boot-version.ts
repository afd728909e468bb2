import { text } from 'node:stream/consumers';
import { BOOT_VERSIONS, type BootVersion } from '@millrace/contracts';
import { openPromise } from 'yauzl';
import { MIB } from '../read-text.js';

/** The major version that Spring Boot's build plugins write into a jar's manifest. */
export async function readBootVersion(path: string): Promise<BootVersion | null> {
  const zip = await openPromise(path);
  for await (const entry of zip.eachEntry()) {
    if (entry.fileName !== 'META-INF/MANIFEST.MF' || entry.uncompressedSize > MIB) continue;
    const manifest = await text(await zip.openReadStreamPromise(entry));
    const major = /^Spring-Boot-Version: (\d+)\./im.exec(manifest)?.[1];
    return BOOT_VERSIONS.find((known) => known === major) ?? null;
  }
  return null;
}
