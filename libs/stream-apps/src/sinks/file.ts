import { randomUUID } from 'node:crypto';
import { link, mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { errorCode } from '@millrace/contracts';
import { batched } from '@millrace/service';
import { type BuiltInApp, outage } from '../app.js';
import { describe, failure, toText } from '../expression/values.js';
import { type Message, toBytes } from '../message.js';
import type { Options } from '../options.js';
import { directoryOf } from '../sources/file.js';

const MODES = [
  'APPEND',
  'APPEND_NO_FLUSH',
  'REPLACE',
  'REPLACE_IF_MODIFIED',
  'FAIL',
  'IGNORE',
] as const;
const ENCODINGS = { 'UTF-8': 'utf8', 'ISO-8859-1': 'latin1', 'UTF-16LE': 'utf16le' } as const;
const DISK_TROUBLE = ['ENOSPC', 'EDQUOT', 'EIO', 'EROFS', 'EMFILE'];

type Mode = (typeof MODES)[number];

interface Write {
  path: string;
  bytes: Buffer;
}

export const fileSink: BuiltInApp = (options) => {
  const pathOf = naming(options);
  const mode = options.oneOf('mode', MODES);
  const binary = options.flag('binary');
  const encoding =
    ENCODINGS[options.oneOf('charset', Object.keys(ENCODINGS) as (keyof typeof ENCODINGS)[])];
  const bytesOf = (payload: unknown): Buffer => {
    const isVerbatim = Buffer.isBuffer(payload) || encoding === 'utf8';
    const bytes = isVerbatim ? toBytes(payload) : encode(toText(payload), encoding);
    return binary ? bytes : Buffer.concat([bytes, Buffer.from('\n', encoding)]);
  };
  return () => {
    const write = batched((writes: Write[]) => writeAll(writes, mode));
    return {
      async handle(message) {
        const error = await write({ path: pathOf(message), bytes: bytesOf(message.payload) });
        if (!error) return [];
        throw DISK_TROUBLE.includes(errorCode(error) ?? '') ? outage(error.message) : error;
      },
    };
  };
};

function encode(text: string, encoding: BufferEncoding): Buffer {
  const bytes = Buffer.from(text, encoding);
  if (bytes.toString(encoding) === text) return bytes;
  throw failure(`${describe(text)} has characters that --charset lacks.`);
}

/** A message may choose a file's name, but cannot lead out of the folder. */
function naming(options: Options): (message: Message) => string {
  options.atMostOne('directory', 'directory-expression');
  const directory = directoryOf(options, 'file-consumer');
  const directoryExpression = options.optionalExpression('directory-expression');
  const nameExpression = options.optionalExpression('name-expression');
  const suffix = options.optional('suffix')?.replace(/^\.?(?=.)/, '.') ?? '';
  const fixedName = options.text('name') + suffix;
  const checked = (value: unknown, absolute: boolean): string => {
    const path = value === null ? '' : toText(value);
    if (path && isAbsolute(path) === absolute && !/(^|\/)\.\.(\/|$)|\0/.test(path)) return path;
    throw failure(
      `${describe(value)} is not ${absolute ? 'an absolute' : 'a relative'} path without "..".`,
    );
  };
  const fixed = join(directory, fixedName);
  if (!directoryExpression && !nameExpression) return () => fixed;
  return (message) =>
    join(
      directoryExpression ? checked(directoryExpression(message), true) : directory,
      nameExpression ? checked(nameExpression(message), false) : fixedName,
    );
}

/** Appends to one file share a flush. Each write gets its own error, if any. */
async function writeAll(writes: Write[], mode: Mode): Promise<(Error | undefined)[]> {
  const failed = (error: Error): Error => error;
  const errors = new Map<string | Write, Error | undefined>();
  if (!mode.startsWith('APPEND')) {
    for (const write of writes) errors.set(write, await place(write, mode).catch(failed));
    return writes.map((write) => errors.get(write));
  }
  for (const path of new Set(writes.map((write) => write.path))) {
    const own = writes.filter((write) => write.path === path).map(({ bytes }) => bytes);
    errors.set(path, await append({ path, bytes: Buffer.concat(own) }).catch(failed));
  }
  return writes.map(({ path }) => errors.get(path));
}

async function append({ path, bytes }: Write): Promise<undefined> {
  await mkdir(dirname(path), { recursive: true });
  const file = await open(path, 'a');
  try {
    const { size } = await file.stat();
    await file.appendFile(bytes);
    await file.datasync();
    if (size === 0) await flushFolder(path);
  } finally {
    await file.close();
  }
}

/** The file appears whole or not at all. */
async function place({ path, bytes }: Write, mode: Mode): Promise<undefined> {
  await mkdir(dirname(path), { recursive: true });
  const draft = join(dirname(path), `.${randomUUID()}.writing`);
  try {
    await writeFile(draft, bytes, { flush: true });
    await (mode.startsWith('REPLACE') ? rename : link)(draft, path);
    await flushFolder(path);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
    if (mode === 'FAIL')
      throw new Error(`The file ${basename(path)} exists already.`, { cause: error });
  } finally {
    await rm(draft, { force: true });
  }
}

async function flushFolder(ofFile: string): Promise<void> {
  const folder = await open(dirname(ofFile));
  await folder.sync().finally(() => folder.close());
}
