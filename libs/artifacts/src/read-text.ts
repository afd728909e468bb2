import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';

export const MIB = 1024 * 1024;

/** The UTF-8 text of a stream, which is given up as soon as it passes the limit. */
export async function readText(stream: AsyncIterable<Buffer>, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`it is larger than ${maxBytes / MIB} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
}

export async function readTextFile(path: string, maxBytes: number): Promise<string> {
  // Opening a named pipe would wait for ever.
  if (!(await stat(path)).isFile()) throw new Error('it is not a file');
  return readText(createReadStream(path), maxBytes);
}
