import type { Bits } from './bits.js';
import { Refusal } from './http.js';
import type { Options } from './options.js';
import type { Droplet } from './staging.js';

/** One word of a shell line, whatever it holds. */
export function quoted(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

export interface StartCommand {
  /** A shell line that runs the app with the shell's own arguments. */
  line: string;
  /** Known unless the line is somebody else's. */
  program?: string;
  directory?: string;
}

interface ImageMetadata {
  entrypoint?: string[];
  cmd?: string[];
  workdir?: string;
}

export function startCommand(
  droplet: Droplet,
  { command, push }: Options,
  bits: Bits | undefined,
): StartCommand {
  const isImage = droplet.lifecycle.type === 'docker';
  const image = isImage ? (JSON.parse(droplet.execution_metadata || '{}') as ImageMetadata) : {};
  const directory = image.workdir;
  // Arguments follow an image's CMD. In its place they would choose the program.
  const words = isImage
    ? [...(image.entrypoint ?? []), ...(image.cmd ?? [])]
    : push && bits?.command;
  if (!command && words && words[0])
    return { line: `exec ${words.map(quoted).join(' ')} "$@"`, program: words[0], directory };

  const line = (command ?? droplet.process_types?.web)?.trim();
  if (line) return { line: withArguments(line), directory };
  throw new Refusal('The app has no start command.', 'Set cloudfoundry.command.');
}

function withArguments(line: string): string {
  // The Java buildpack's line ends in `eval exec java …`, which reads its words a second time.
  if (/\beval\b/.test(line.split('&&').at(-1) ?? '')) return `${line} '"$@"'`;
  // Without `exec`, a signal would end only the shell.
  const isOneCommand = !/[;&|(\n]|^(\w+=|exec\b)/.test(line);
  return `${isOneCommand ? 'exec ' : ''}${line} "$@"`;
}
