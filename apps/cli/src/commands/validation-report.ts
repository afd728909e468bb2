import type { ValidationResource } from '@millrace/contracts';
import { table } from '../terminal/tables.js';

export function validationReport(
  kind: 'Task' | 'Stream',
  { appName, dsl, appStatuses, problems }: ValidationResource,
): string {
  const isValid = Object.keys(problems).length === 0;
  return [
    table([appName], { [`${kind} Name`]: (name) => name, [`${kind} Definition`]: () => dsl }),
    `${appName} is ${isValid ? 'a valid' : 'an invalid'} ${kind.toLowerCase()}.`,
    table(Object.keys(appStatuses), {
      'App Name': (app) => app,
      'Validation Status': (app) => appStatuses[app],
      ...(!isValid && { Problem: (app: string) => problems[app] }),
    }),
  ].join('\n');
}
