import { closeSync, constants, existsSync, openSync, readSync } from 'node:fs';
import { describeError, errorCode } from '@millrace/contracts';
import type { TaskSpec } from '../../platform.js';

function shebangOf(file: string): string | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const start = Buffer.alloc(256);
    return /^#![ \t]*([^ \t\n]+)/.exec(start.toString('utf8', 0, readSync(fd, start)))?.[1];
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** The system says ENOENT both for a missing program and for a missing interpreter. */
function whatIsMissing({ command, env }: TaskSpec): string {
  const isPath = command.includes('/');
  const folders = env['PATH']?.split(':') ?? [];
  const file = (isPath ? [command] : folders.map((dir) => `${dir}/${command}`)).find(existsSync);
  if (!file) {
    return isPath
      ? 'the file does not exist. Put it back, or register the app with its present path.'
      : "it was not found on the task's PATH. Install it, or add its folder to PATH.";
  }
  const interpreter = shebangOf(file);
  if (interpreter?.endsWith('\r')) {
    return 'its first line ends in a carriage return. Save it with Unix (LF) line endings.';
  }
  return interpreter
    ? `its interpreter ${interpreter} does not exist. Install that, or correct the #! line.`
    : 'the loader that it needs does not exist. Use a build made for this system.';
}

function causeAndRemedy(error: unknown, spec: TaskSpec): string {
  switch (errorCode(error)) {
    case 'ENOENT':
    case 'ENOTDIR':
      return whatIsMissing(spec);
    case 'EACCES':
      return 'permission was denied. Check that it is a file, and make it executable with chmod +x.';
    case 'E2BIG':
      return 'its arguments and environment are too large for the system. Pass large data in a file.';
    case 'ETXTBSY':
      return 'the file is still being written. Launch again when that has finished.';
    case 'ERR_INVALID_ARG_VALUE':
      // Node's own message quotes the value, which may be a secret.
      return 'an argument or variable holds a NUL character, which no program can receive. Remove it.';
    case 'EAGAIN':
    case 'ENOMEM':
    case 'EMFILE':
    case 'ENFILE':
      return `the system is out of processes, memory or open files (${errorCode(error)}). Raise its limits, or run fewer tasks at once.`;
    default:
      return `${describeError(error)}. Check that it runs from a shell on this machine.`;
  }
}

export function spawnFailure(error: unknown, spec: TaskSpec): string {
  return `The program ${spec.command} could not be started: ${causeAndRemedy(error, spec)}`;
}

export function preparationFailure(error: unknown, directory: string): string {
  const cause = describeError(error).trim().split('\n').at(-1);
  return `The task's files could not be created: ${cause}. Check that ${directory} is writable and that its disk has room.`;
}
