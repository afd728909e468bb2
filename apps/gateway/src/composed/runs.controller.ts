import { readRunProgress } from '@millrace/composed';
import { type LaunchReceipt, MillraceError, type RunProgressResource } from '@millrace/contracts';
import { noSuchExecution } from '@millrace/launch';
import { Database, findExecutions } from '@millrace/store';
import { Controller, Get, Post } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Id, Input } from '../http/input.js';
import { JobRestarts, restarting } from '../jobs/job-restarts.js';

const Reading = z.object({ id: Id });
const Restarting = z.object({ id: Id, ...restarting });

@Controller('tasks/executions/:id')
export class RunsController {
  constructor(
    private readonly database: Database,
    private readonly restarts: JobRestarts,
  ) {}

  @Get('steps')
  @Requires('VIEW', { tasks: { execution: 'id' } })
  async steps(@Input(Reading) { id }: z.output<typeof Reading>): Promise<RunProgressResource> {
    const { pool } = this.database;
    const [execution] = await findExecutions(pool, [id]);
    if (!execution) throw noSuchExecution(id);
    const { plan } = execution;
    if (plan?.kind === 'graph') return readRunProgress(pool, { ...execution, plan });
    throw new MillraceError('NOT_A_COMPOSED_TASK', {
      kind: 'invalid',
      message: `Execution ${id} is not one of a composed task.`,
      remedy: 'For the steps of a batch job, see "millrace job execution step list".',
    });
  }

  @Post('restart')
  @Requires('DEPLOY', { tasks: { execution: 'id' } })
  restart(
    @Input(Restarting) { id, ...options }: z.output<typeof Restarting>,
    @Who() caller: Principal,
  ): Promise<LaunchReceipt> {
    return this.restarts.ofExecution(id, { ...options, caller });
  }
}
