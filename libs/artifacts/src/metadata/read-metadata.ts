import { buffer } from 'node:stream/consumers';
import { getProperties } from 'properties-file';
import { fromBufferPromise, openPromise, type Entry, type ZipFile } from 'yauzl';
import { MIB, readTextFile } from '../read-text.js';
import { readOptions, type Options } from './spring-metadata.js';

const DOCUMENT = 'META-INF/spring-configuration-metadata.json';
const SELECTION = 'META-INF/dataflow-configuration-metadata.properties';

const MAX_METADATA_BYTES = 32 * MIB;
const MAX_NESTED_JAR_BYTES = 128 * MIB;
const MAX_UNPACKED_BYTES = 2048 * MIB;

/** The options that a `.json` file or a jar describes. */
export async function readMetadata(path: string): Promise<Options> {
  if (/\.json$/i.test(path)) return readOptions([await readTextFile(path, MAX_METADATA_BYTES)]);
  const jar = new JarContents();
  await jar.add(await openPromise(path), { withNested: true });
  const listed = (key: string): Set<string> =>
    new Set(
      jar.selections.flatMap((selection) => selection[key]?.split(/[\s,]+/) ?? []).filter(Boolean),
    );
  return readOptions(jar.documents, {
    classes: listed('configuration-properties.classes'),
    names: listed('configuration-properties.names'),
  });
}

/** Sizes are checked before an entry is unpacked; yauzl fails one that outgrows its stated size. */
class JarContents {
  readonly documents: string[] = [];
  readonly selections: Record<string, string>[] = [];
  private metadataBytes = 0;
  private unpackedBytes = 0;

  async add(zip: ZipFile, { withNested }: { withNested: boolean }): Promise<void> {
    for await (const entry of zip.eachEntry()) {
      const name = entry.fileName.replace(/^(BOOT|WEB)-INF\/classes\//, '');
      if (name === DOCUMENT) this.documents.push(await this.readText(zip, entry));
      if (name === SELECTION) this.selections.push(getProperties(await this.readText(zip, entry)));
      if (withNested && name.endsWith('.jar')) await this.addNested(zip, entry);
    }
  }

  private async addNested(zip: ZipFile, entry: Entry): Promise<void> {
    if (entry.uncompressedSize > MAX_NESTED_JAR_BYTES) return;
    this.unpackedBytes += entry.uncompressedSize;
    if (this.unpackedBytes > MAX_UNPACKED_BYTES) throw new Error('Its nested jars are too large.');
    const jar = await unpack(zip, entry);
    // A zip keeps names uncompressed, so this spares walking the many jars that have neither file.
    if (jar.includes(DOCUMENT) || jar.includes(SELECTION)) {
      await this.add(await fromBufferPromise(jar), { withNested: false });
    }
  }

  private async readText(zip: ZipFile, entry: Entry): Promise<string> {
    this.metadataBytes += entry.uncompressedSize;
    if (this.metadataBytes > MAX_METADATA_BYTES) throw new Error('Its metadata is too large.');
    return new TextDecoder().decode(await unpack(zip, entry));
  }
}

async function unpack(zip: ZipFile, entry: Entry): Promise<Buffer> {
  return buffer(await zip.openReadStreamPromise(entry));
}
