import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { MillraceError } from '@millrace/contracts';
import { ItemError } from '../errors.js';
import { type Block, readBlocks } from '../steps/block-reader.js';
import type { Reader } from '../steps/items.js';
import { fileVersion } from './file-version.js';
import type { TextSource } from './text.js';

export interface FileOptions {
  /** Several files are read one after another. A name that ends in `.gz` is gunzipped. */
  file: string | readonly string[];
  /** Any label of the WHATWG Encoding Standard. UTF-8 unless set. */
  encoding?: string | undefined;
}

/** Records, and the line on which each ends. */
export interface FileRecords<Item> {
  records: (Item | ItemError)[];
  lastLines: number[];
}

/** Gives the records that follow the first `linesDone` lines of a file. */
export type FileFormat<Item> = (
  source: TextSource,
  linesDone: number,
) => AsyncIterable<FileRecords<Item>>;

interface Position {
  /** Stands for the content of all the files, in order. */
  version: string;
  fileIndex: number;
  linesDone: number;
}

/** The files of a directory whose names match, sorted by name. */
export function filesIn(directory: string, name: RegExp = /^[^.]/): string[] {
  return readdirSync(directory, { withFileTypes: true })
    .filter((entry) => !entry.isDirectory() && entry.name.search(name) >= 0)
    .map((entry) => resolve(directory, entry.name))
    .sort();
}

export function badRecord(file: string, line: number, problem: string, record: string): ItemError {
  return new ItemError(`${file}, line ${line}: ${problem}`, record);
}

export function fileReader<Item>(options: FileOptions, format: FileFormat<Item>): Reader<Item> {
  const files = [options.file].flat().map((file) => resolve(file));
  return {
    async open(position) {
      const versions: string[] = [];
      for (const file of files) versions.push(await fileVersion(file));
      const version = createHash('sha256').update(versions.join()).digest('base64url');
      const start = (position ?? { version, fileIndex: 0, linesDone: 0 }) as Position;
      if (start.version !== version) throw changed(files);

      async function* blocks(): AsyncGenerator<Block<Item>> {
        for (const [fileIndex, file] of files.entries()) {
          if (fileIndex < start.fileIndex) continue;
          const done = fileIndex === start.fileIndex ? start.linesDone : 0;
          for await (const block of format({ file, encoding: options.encoding }, done)) {
            const { records, lastLines } = block;
            yield {
              records,
              positionAfter: (at) => ({ version, fileIndex, linesDone: lastLines[at] }),
            };
          }
          // Typically the file was still being written when the step began.
          if ((await fileVersion(file)) !== versions[fileIndex]) throw changed([file]);
        }
      }
      return readBlocks(blocks(), start);
    },
  };
}

function changed(files: string[]): MillraceError {
  const subject =
    files.length === 1 ? files[0] : `One of the ${files.length} files, or their list,`;
  return new MillraceError('FILE_CHANGED', {
    kind: 'conflict',
    message: `${subject} has changed since this step began to read it, so the step cannot go on where it was.`,
    remedy:
      'Put the original back and restart. Or remove what was already written, abandon this job ' +
      'execution ("millrace job execution abandon"), and launch again.',
  });
}
