import { mkdir, readFile, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { LARGEST_BODY } from '@millrace/broker';
import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import picomatch from 'picomatch';
import type { AppContext, BuiltInApp } from '../app.js';
import { compilePattern } from '../expression/patterns.js';
import { type LineFormat, lineFormat, readLines } from '../lines.js';
import { type Message, MESSAGE_ID, stableId } from '../message.js';
import type { Options } from '../options.js';
import { type FoundFile, listFiles, openForWriting } from './folder.js';
import { sleepUntil } from './poller.js';

/** The names under which programs write a file before they give it its own. */
const UNFINISHED = /\.(tmp|part|partial|filepart|crdownload|writing)$/i;
const FILES_AT_ONCE = 100;

interface Settings {
  directory: string;
  accepts(name: string): boolean;
  mode: 'contents' | 'lines' | 'ref';
  format: LineFormat;
  preventDuplicates: boolean;
  delayMs: number;
  quietMs: number;
}

/** The runner's own working directory is nobody's to rely on, so a folder is given in full. */
export function directoryOf(options: Options, inTemporaryFolder: string): string {
  if (!options.has('directory')) return join(tmpdir(), inTemporaryFolder);
  return options.parsed('directory', 'an absolute path', (path) =>
    isAbsolute(path) ? path : null,
  );
}

export const fileSource: BuiltInApp = (options) => {
  const settings: Settings = {
    directory: directoryOf(options, 'file-supplier'),
    accepts: nameFilter(options),
    mode: options.oneOf('mode', ['contents', 'lines', 'ref']),
    format: lineFormat(options, 'with-markers'),
    preventDuplicates: options.flag('prevent-duplicates'),
    delayMs: options.duration('delay-when-empty'),
    quietMs: options.duration('quiet-period'),
  };
  return async (context) => {
    await mkdir(settings.directory, { recursive: true });
    const watcher = new FolderWatcher(settings, context, await context.memory.recall());
    return { work: watcher.watch() };
  };
};

function nameFilter(options: Options): (name: string) => boolean {
  options.atMostOne('filename-pattern', 'filename-regex');
  if (options.has('filename-regex')) {
    const pattern = options.parsed('filename-regex', 'a regular expression', (text) =>
      compilePattern(text, 'whole'),
    );
    return (name) => !name.startsWith('.') && pattern.test(name);
  }
  const glob = options.optional('filename-pattern') || '*';
  const matches = picomatch(glob);
  return (name) => matches(name) && (UNFINISHED.test(glob) || !UNFINISHED.test(name));
}

class FolderWatcher {
  /** Since when each new file has looked as it does. Its own time may come from another clock. */
  private unchanged = new Map<string, { version: string; since: number }>();
  /** Files that cannot be sent are tried again when they change, or after a restart. */
  private readonly refused = new Map<string, string>();

  constructor(
    private readonly settings: Settings,
    private readonly context: AppContext,
    /** The version of each file that has been sent, by its path. */
    private readonly seen: Map<string, string>,
  ) {}

  async watch(): Promise<void> {
    const { stopping } = this.context;
    while (!stopping.aborted) {
      const ready = await this.readyFiles();
      // Only paths are small enough to be sent together.
      const step = this.settings.mode === 'ref' ? FILES_AT_ONCE : 1;
      for (let at = 0; at < ready.length && !stopping.aborted; at += step)
        await this.take(ready.slice(at, at + step));
      await sleepUntil(Date.now() + this.settings.delayMs, stopping);
    }
  }

  private async readyFiles(): Promise<FoundFile[]> {
    const { directory, accepts, quietMs } = this.settings;
    const files = await listFiles(directory, accepts);
    await this.forgetAllBut(files);
    const now = performance.now();
    const before = this.unchanged;
    this.unchanged = new Map();
    const quiet = files.filter(({ path, version }) => {
      if (this.seen.get(path) === version || this.refused.get(path) === version) return false;
      const earlier = before.get(path);
      const since = earlier?.version === version ? earlier.since : now;
      this.unchanged.set(path, { version, since });
      return now - since >= quietMs;
    });
    if (quiet.length === 0) return [];
    const real = await realpath(directory);
    const open = await openForWriting(new Set(quiet.map(({ name }) => join(real, name))));
    return quiet.filter(({ name }) => !open.has(join(real, name)));
  }

  private async forgetAllBut(files: FoundFile[]): Promise<void> {
    const present = new Set(files.map(({ path }) => path));
    const gone = [...this.seen.keys(), ...this.refused.keys()].filter((path) => !present.has(path));
    if (gone.length > 0) await this.context.memory.forget(gone);
    for (const path of gone) for (const known of [this.seen, this.refused]) known.delete(path);
  }

  /** A crash between sending and remembering repeats messages, which then have the same ids. */
  private async take(files: FoundFile[]): Promise<void> {
    const results = await Promise.all(files.map((file) => this.trySending(file)));
    const sent = new Map(
      files.filter((_, index) => results[index]).map(({ path, version }) => [path, version]),
    );
    if (!this.settings.preventDuplicates || sent.size === 0) return;
    await this.context.memory.remember(sent);
    for (const [path, version] of sent) this.seen.set(path, version);
  }

  private async trySending(file: FoundFile): Promise<boolean> {
    const pass = this.settings.preventDuplicates ? null : Date.now();
    const id = stableId(this.context.name, file.path, file.version, pass);
    const message = (payload: unknown, contentType: string, suffix = ''): Message => ({
      payload,
      headers: {
        contentType,
        file_name: file.name,
        file_relativePath: file.name,
        file_originalFile: file.path,
        [MESSAGE_ID]: id + suffix,
      },
    });
    try {
      if (this.settings.mode === 'ref') await this.context.emit([message(file.path, 'text/plain')]);
      else if (this.settings.mode === 'contents')
        await this.context.emit([message(await contentsOf(file), 'application/octet-stream')]);
      else {
        let number = 0;
        for await (const lines of readLines(file.path, this.settings.format)) {
          if (this.context.stopping.aborted) return false;
          await this.context.emit(lines.map((line) => message(line, 'text/plain', `:${number++}`)));
        }
      }
      return true;
    } catch (error) {
      if (!blamesFile(error)) throw error;
      this.refused.set(file.path, file.version);
      this.context.log(`ERROR ${file.path} is passed over. ${describeError(error)}`);
      return false;
    }
  }
}

function contentsOf({ path, size }: FoundFile): Promise<Buffer> {
  if (size <= LARGEST_BODY) return readFile(path);
  throw new MillraceError('MESSAGE_TOO_LARGE', {
    kind: 'too-large',
    message: `It has ${size} bytes, and a message may have ${LARGEST_BODY}.`,
    remedy: 'Use --mode=ref or --mode=lines.',
  });
}

function blamesFile(error: unknown): boolean {
  if (error instanceof MillraceError) return ['unprocessable', 'too-large'].includes(error.kind);
  return ['ENOENT', 'EACCES'].includes(errorCode(error) ?? '');
}
