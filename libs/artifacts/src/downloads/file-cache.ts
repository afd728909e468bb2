import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { kindOf } from '../app-uri.js';

/** How long a replaced file is kept, since a task may still be running from it. */
const KEEP_REPLACED_MS = 7 * 24 * 60 * 60 * 1000;
const MAX_NAME_LENGTH = 120;
const CURRENT = 'current';

/** What tells later whether the source has changed. */
export interface Provenance {
  source: string;
  etag?: string;
  lastModified?: string;
}

/**
 * Files by key, safe to share between processes without locks:
 *
 *     <hash of key>/current -> <hash of content>/<name>
 *     <hash of key>/<hash of content>/.provenance
 *
 * A file is whole before it is renamed into place, and a path never gets other content.
 */
export class FileCache {
  constructor(private readonly directory: string) {}

  find(key: string): Promise<string | undefined> {
    return fs.realpath(join(this.slotOf(key), CURRENT)).catch(() => undefined);
  }

  /** Undefined when it was lost in a crash, which costs only a download. */
  provenanceOf(path: string): Promise<Provenance | undefined> {
    return fs
      .readFile(provenanceFile(dirname(path)), 'utf8')
      .then((json) => JSON.parse(json) as Provenance)
      .catch(() => undefined);
  }

  /** Nothing changes if `content` throws. */
  async store(
    key: string,
    name: string,
    content: AsyncIterable<Buffer>,
    provenance: Provenance,
  ): Promise<string> {
    const slot = this.slotOf(key);
    const draft = join(slot, `draft-${randomUUID()}`);
    await fs.mkdir(slot, { recursive: true, mode: 0o700 });
    try {
      const digest = await write(draft, content, kindOf(name) === 'jar' ? 0o644 : 0o755);
      const file = join(digest, safeName(name));
      await fs.mkdir(join(slot, digest), { recursive: true });
      await fs.rename(draft, join(slot, file));
      await fs.writeFile(provenanceFile(join(slot, digest)), JSON.stringify(provenance));
      await this.retire(key);
      await fs.symlink(file, draft);
      await fs.rename(draft, join(slot, CURRENT));
      await removeOld(slot, digest);
      return await fs.realpath(join(slot, file));
    } finally {
      await fs.rm(draft, { force: true });
    }
  }

  async evict(key: string): Promise<void> {
    await this.retire(key);
    await fs.rm(join(this.slotOf(key), CURRENT), { force: true });
  }

  /** Starts the time for which the current file is kept after it is replaced. */
  private async retire(key: string): Promise<void> {
    const path = await this.find(key);
    if (path) await fs.utimes(dirname(path), new Date(), new Date());
  }

  private slotOf(key: string): string {
    return join(this.directory, createHash('sha256').update(key).digest('hex').slice(0, 32));
  }
}

async function write(path: string, content: AsyncIterable<Buffer>, mode: number): Promise<string> {
  const hash = createHash('sha256');
  async function* hashed(): AsyncIterable<Buffer> {
    for await (const chunk of content) {
      hash.update(chunk);
      yield chunk;
    }
  }
  // Opened first: a stream that fails early could otherwise create the file after its removal.
  const file = await fs.open(path, 'wx', mode);
  await pipeline(hashed, createWriteStream(path, { fd: file, flush: true }));
  return hash.digest('hex').slice(0, 32);
}

/** Removes replaced files, and the drafts of processes that were killed. */
async function removeOld(slot: string, inUse: string): Promise<void> {
  for (const name of await fs.readdir(slot)) {
    if (name === CURRENT || name === inUse) continue;
    const stats = await fs.lstat(join(slot, name)).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > KEEP_REPLACED_MS) {
      await fs.rm(join(slot, name), { recursive: true, force: true });
    }
  }
}

function provenanceFile(folder: string): string {
  return join(folder, '.provenance');
}

/** Keeps the end of the name, whose extension says how the file is run. */
function safeName(name: string): string {
  const plain = basename(name).replace(/[^\w.+-]/g, '_');
  return plain.slice(-MAX_NAME_LENGTH).replace(/^\.|^$/, '_$&');
}
