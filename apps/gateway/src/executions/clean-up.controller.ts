import { isFinal, MillraceError } from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { noSuchExecution } from '@millrace/launch';
import {
  type CleanUpDepth,
  cleanUpExecutions,
  cleanUpMatching,
  countExecutions,
  Database,
  type ExecutionFilter,
  findExecutions,
  findWithDescendants,
  recordAudit,
} from '@millrace/store';
import { Controller, Delete, Get } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Flag, Id, Input, listOf } from '../http/input.js';

const action = listOf(z.enum(['CLEANUP', 'REMOVE_DATA'])).optional();
const Selecting = z.object({
  name: Text.optional(),
  completed: Flag.default(false),
  days: Id.max(36_500).optional(),
});
const CleaningMatches = Selecting.extend({ action });
const CleaningIds = z.object({ ids: listOf(Id), action });

@Controller('tasks')
export class CleanUpController {
  constructor(private readonly database: Database) {}

  @Get('info/executions')
  @Requires('VIEW', { tasks: { name: 'name' } })
  async count(
    @Input(Selecting) input: z.output<typeof Selecting>,
  ): Promise<{ totalExecutions: number }> {
    return { totalExecutions: await countExecutions(this.database.pool, filterOf(input)) };
  }

  @Delete('executions')
  @Requires('DESTROY', { tasks: { name: 'name' } })
  async cleanUpAll(
    @Input(CleaningMatches) input: z.output<typeof CleaningMatches>,
    @Who() who: Principal,
  ): Promise<void> {
    const count = await cleanUpMatching(this.database, filterOf(input), depthOf(input));
    await this.audit(input, count, who);
  }

  @Delete('executions/:ids')
  @Requires('DESTROY', { tasks: { execution: 'ids' } })
  async cleanUp(
    @Input(CleaningIds) input: z.output<typeof CleaningIds>,
    @Who() who: Principal,
  ): Promise<void> {
    await this.checkRemovable(input.ids, depthOf(input));
    await this.audit(input, await cleanUpExecutions(this.database, input.ids, depthOf(input)), who);
  }

  private async checkRemovable(ids: number[], depth: CleanUpDepth): Promise<void> {
    const family = await findWithDescendants(this.database.pool, ids);
    const found = new Set(family.map(({ id }) => id));
    const missing = ids.find((id) => !found.has(id));
    if (missing !== undefined) throw noSuchExecution(missing);
    const unfinished = family.find(({ state }) => !isFinal(state));
    if (unfinished) {
      throw new MillraceError('TASK_EXECUTION_NOT_FINISHED', {
        kind: 'conflict',
        message: `Execution ${unfinished.id} is still ${unfinished.state}, so nothing was cleaned up.`,
        remedy: 'Wait for it to end, or stop it with "millrace task execution stop".',
      });
    }
    if (depth === 'files') return;
    const outerParents = family.flatMap(({ parentId }) =>
      parentId === null || found.has(parentId) ? [] : [parentId],
    );
    const [parent] = await findExecutions(this.database.pool, outerParents);
    if (parent) {
      throw new MillraceError('CANNOT_DELETE_NON_PARENT_TASK_EXECUTION', {
        kind: 'invalid',
        message: `A child of execution ${parent.id} cannot be removed by itself.`,
        remedy: `Remove execution ${parent.id}, which takes its children with it.`,
      });
    }
  }

  private audit(request: object, count: number, who: Principal): Promise<void> {
    const subject = `${count} task executions`;
    return recordAudit(this.database.pool, [
      {
        operation: 'TASK',
        action: 'DELETE',
        subject,
        data: JSON.stringify(request),
        createdBy: who.name,
      },
    ]);
  }
}

function depthOf({ action }: { action?: string[] }): CleanUpDepth {
  return action?.includes('REMOVE_DATA') ? 'data' : 'files';
}

/** `days` means ended before local midnight that many days ago. */
function filterOf({ name, completed, days }: z.output<typeof Selecting>): ExecutionFilter {
  const now = new Date();
  return {
    name,
    states: completed ? ['completed', 'failed', 'stopped', 'lost'] : undefined,
    endedBefore:
      days === undefined
        ? undefined
        : new Date(now.getFullYear(), now.getMonth(), now.getDate() - days),
  };
}
