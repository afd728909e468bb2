import { type JobParameter, parseJobArguments, RUN_ID } from '@millrace/batch-store';
import { invalid } from '../errors.js';
import { optionsOf, parametersFromValues, type ParameterSpecs } from '../jobs/parameters.js';
import { placesOf } from '../names.js';

/**
 * A launch's parameters; of two with one name the later counts. A declared one may be a property,
 * `--name=value`, `--name value` or, for a boolean, `--name`. Any may be Spring's `name=value`.
 */
export function givenParameters(
  specs: ParameterSpecs,
  properties: Readonly<Record<string, string | undefined>>,
  args: readonly string[],
): JobParameter[] {
  const names = [...Object.keys(specs), RUN_ID];
  const declaredAs = (key: string): string | undefined => names[placesOf(key, names)[0] ?? -1];
  const options: Record<string, string | undefined> = {};
  for (const [key, value] of Object.entries(properties)) {
    const name = declaredAs(key);
    if (name) options[name] = value;
  }
  const rest: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const [argument = '', next] = args.slice(index, index + 2);
    const name = /^--[^=]+$/.test(argument) ? declaredAs(argument.slice(2)) : undefined;
    const isFlag = name && optionsOf(specs[name] ?? 'integer').type === 'boolean';
    if (!name) rest.push(argument);
    else if (isFlag && !/^(true|false)$/i.test(next ?? '')) options[name] = 'true';
    else if (next !== undefined && !next.startsWith('--')) options[name] = args[++index];
    else throw invalid('JOB_PARAMETERS_INVALID', `The option ${argument} needs a value.`);
  }
  return [
    ...parametersFromValues(options),
    ...parseJobArguments(rest).map((given) => ({
      ...given,
      name: declaredAs(given.name) ?? given.name,
    })),
  ];
}
