import { coversTask, type Grant, MillraceError } from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { type Queryable, taskNamesOf } from '@millrace/store';
import { z } from 'zod';
import { Id, listOf, parseParameters } from '../http/input.js';
import type { TaskScope } from './rules.js';

// The handlers' own parsers, so that no spelling names one thing here and another there.
const Names = Text.transform((name) => [name]);
const Ids = listOf(Id);

function outsideGrant({ tasks }: Grant): MillraceError {
  return new MillraceError('FORBIDDEN', {
    kind: 'forbidden',
    message: `This token covers only the tasks ${tasks?.join(', ')}, and the request is not about those alone.`,
    remedy: 'Name one of those tasks, or use a token without task patterns.',
  });
}

export function checkCovered(grant: Grant, taskName: string): void {
  if (!coversTask(grant, taskName)) throw outsideGrant(grant);
}

/** Refuses a request unless all that it names belongs to tasks that the grant covers. */
export async function checkScope(
  db: Queryable,
  grant: Grant,
  scope: TaskScope | undefined,
  parameters: Record<string, unknown>,
): Promise<void> {
  if (scope === undefined) throw outsideGrant(grant);
  if (typeof scope === 'string') return;
  for (const [kind, parameter] of Object.entries(scope) as [keyof typeof scope, string][]) {
    if (parameters[parameter] === undefined) throw outsideGrant(grant);
    const schema = ['name', 'externalId', 'schedule'].includes(kind) ? Names : Ids;
    const keys = parseParameters(z.object({ [parameter]: schema }), parameters)[parameter] ?? [];
    // What does not exist is refused like what is another's, so neither can be told from the other.
    const names = kind === 'name' ? keys : await taskNamesOf(db, kind, keys);
    for (const name of names)
      if (name === null || !coversTask(grant, String(name))) throw outsideGrant(grant);
  }
}
