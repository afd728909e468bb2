import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, MillraceError, variableName } from '@millrace/contracts';

/** A name is also a file's name, so it cannot be a path. */
export function isSecretName(name: string): boolean {
  return /^\w[\w.-]*$/.test(name);
}

/** Looks up the secrets of one start, and remembers their values so that they can be masked. */
export class Secrets {
  readonly values = new Set<string>();

  constructor(
    private readonly directory: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  read(name: string): string {
    if (!isSecretName(name))
      throw new MillraceError('NO_SUCH_SECRET', {
        kind: 'invalid',
        message: `"${name}" is not a secret's name.`,
      });
    const variable = `MILLRACE_SECRET_${variableName(name)}`;
    const value =
      this.env[`MILLRACE_SECRET_${name}`] ?? this.env[variable] ?? this.fromFile(name, variable);
    this.values.add(value);
    return value;
  }

  private fromFile(name: string, variable: string): string {
    const file = join(this.directory, name);
    try {
      // Editors and `echo` end a file with a line break, which is no part of the secret.
      return new TextDecoder().decode(readFileSync(file)).replace(/\r?\n$/, '');
    } catch (cause) {
      throw new MillraceError('NO_SUCH_SECRET', {
        kind: 'not-found',
        message:
          errorCode(cause) === 'ENOENT'
            ? `The secret ${name} is not set.`
            : `The secret ${name} cannot be read (${errorCode(cause)}).`,
        remedy: `Give the launcher the variable ${variable}, or write the value to ${file}.`,
      });
    }
  }
}
