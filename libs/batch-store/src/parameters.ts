import { createHash } from 'node:crypto';
import type { JobParameter } from './model.js';

export const PARAMETER_TYPES = {
  string: 'java.lang.String',
  long: 'java.lang.Long',
  double: 'java.lang.Double',
  boolean: 'java.lang.Boolean',
  date: 'java.util.Date',
} as const;

export const RUN_ID = 'run.id';

/** What identifies an instance among those of one job, by the recipe of Spring Batch 5. */
export function jobKey(parameters: JobParameter[]): string {
  const text = parameters
    .filter(({ identifying }) => identifying)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(
      ({ name, value, type }) => `${name}={value=${value}, type=class ${type}, identifying=true};`,
    )
    .join('');
  return createHash('md5').update(text).digest('hex');
}

const ARGUMENT =
  /^(?!--)(?<minus>-)?(?<name>[^=]+?)(?:\((?<shortType>string|long|double|date)\))?=(?<value>.*?)(?:,(?<type>java\.[\w.]+)(?:,(?<flag>true|false))?)?$/s;

/**
 * The job parameters among launch arguments, in either of Spring's spellings: `-name(long)=3` or
 * `name=3,java.lang.Long,false`. The last of one name counts. Other arguments are left out.
 */
export function parseJobArguments(args: readonly string[]): JobParameter[] {
  const parameters = new Map<string, JobParameter>();
  for (const argument of args) {
    const {
      minus,
      name,
      shortType,
      value = '',
      type,
      flag,
    } = ARGUMENT.exec(argument)?.groups ?? {};
    if (name === undefined) continue;
    parameters.set(name, {
      name,
      type: type ?? PARAMETER_TYPES[(shortType ?? 'string') as keyof typeof PARAMETER_TYPES],
      value,
      identifying: !minus && flag !== 'false',
    });
  }
  return [...parameters.values()];
}
