import {
  type JobParameter,
  type JobRecord,
  PARAMETER_TYPES,
  parseJobArguments,
} from '@millrace/batch-store';
import { notRestartable } from '@millrace/composed';

/** Arguments that name a jar's job instance again: the old ones, and each parameter that they lack. */
export function restartArguments(
  args: string[],
  { generation, parameters }: Pick<JobRecord, 'generation' | 'parameters'>,
): string[] {
  const given = new Set(parseJobArguments(args).map(({ name }) => name));
  const spell = generation === 'boot2' ? batch4Argument : batch5Argument;
  const added = parameters.flatMap((parameter) => {
    if (given.has(parameter.name)) return [];
    const argument = spell(parameter);
    if (argument !== undefined || !parameter.identifying) return argument ?? [];
    throw notRestartable(
      `Spring Batch cannot read the value of the job parameter "${parameter.name}" from a command line, so a restart would begin a new instance.`,
      'Launch the task anew, or restart the job from within its program.',
    );
  });
  return [...args, ...added];
}

/** A date has no time of day there. */
function batch4Argument({ name, type, value, identifying }: JobParameter): string | undefined {
  const [short = 'string'] =
    Object.entries(PARAMETER_TYPES).find(([, full]) => full === type) ?? [];
  if (short === 'date' && !value.endsWith('T00:00:00.000Z')) return undefined;
  const written = short === 'date' ? value.slice(0, 10).replaceAll('-', '/') : value;
  return `${identifying ? '' : '-'}${name}(${short})=${written}`;
}

/** A comma cannot be escaped there. */
function batch5Argument({ name, type, value, identifying }: JobParameter): string | undefined {
  return value.includes(',') ? undefined : `${name}=${value},${type},${identifying}`;
}
