import { Broker } from '@millrace/broker';
import {
  checkUserDestination,
  type ConsumerGroup,
  type DeadLetterGroupResource,
  type DeadLetterResource,
} from '@millrace/contracts';
import { Name } from '@millrace/contracts/schemas';
import { clearAlert, Database, listKnownGroups, recordAudit } from '@millrace/store';
import { Controller, Delete, Get, HttpCode, Post } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Id, Input } from '../http/input.js';
import { shownMessage } from './shown-message.js';

const Group = z.object({
  destination: Name,
  group: Name.regex(/^[\w.-]+$/, 'expected letters, digits, ".", "_" and "-"'),
});
const Listing = Group.extend({ limit: Id.min(1).max(1000).default(20) });

@Controller('dead-letters')
export class DeadLettersController {
  constructor(
    private readonly broker: Broker,
    private readonly database: Database,
  ) {}

  @Get()
  @Requires('VIEW')
  async groups(): Promise<DeadLetterGroupResource[]> {
    const groups = await listKnownGroups(this.database.pool);
    return Promise.all(
      groups.map(async (each) => ({ ...each, count: await this.broker.deadLetters.count(each) })),
    );
  }

  @Get(':destination/:group')
  @Requires('VIEW')
  async list(
    @Input(Listing) { limit, ...of }: z.output<typeof Listing>,
  ): Promise<{ count: number; items: DeadLetterResource[] }> {
    checkUserDestination(of.destination);
    const count = await this.broker.deadLetters.count(of);
    const letters = await this.broker.deadLetters.list(of, limit);
    return {
      count,
      items: letters.map((each) => ({ ...shownMessage(each), reason: each.reason })),
    };
  }

  @Post(':destination/:group/replay')
  @HttpCode(200)
  @Requires('DEPLOY')
  replay(@Input(Group) of: ConsumerGroup, @Who() who: Principal): Promise<{ count: number }> {
    return this.empty('replay', of, who);
  }

  @Delete(':destination/:group')
  @Requires('DESTROY')
  purge(@Input(Group) of: ConsumerGroup, @Who() who: Principal): Promise<{ count: number }> {
    return this.empty('purge', of, who);
  }

  private async empty(
    how: 'replay' | 'purge',
    of: ConsumerGroup,
    who: Principal,
  ): Promise<{ count: number }> {
    checkUserDestination(of.destination);
    const count = await this.broker.deadLetters[how](of);
    await this.database.atomically((tx) => [
      // Letters that fail again before the next count are a new crossing.
      clearAlert(tx, of),
      recordAudit(tx, [
        {
          operation: 'DESTINATION',
          action: how === 'replay' ? 'DEPLOY' : 'DELETE',
          subject: of.destination,
          data: JSON.stringify({ group: of.group, deadLetters: how, count }),
          createdBy: who.name,
        },
      ]),
    ]);
    return { count };
  }
}
