import type { HalPage, SubscriptionReceipt, SubscriptionResource } from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { Database, listSubscriptions, type StoredSubscription } from '@millrace/store';
import { Body, Controller, Delete, Get, Post, Put } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Accepts, Flag, Input, paging } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { Definition, masked, parseDefinition } from './subscription-definition.js';
import { Subscriptions } from './subscriptions.js';

const Listing = z.object(paging);
const Named = z.object({ name: Text });
const Putting = Named.extend({ dryRun: Flag.default(false) });

@Controller('subscriptions')
export class SubscriptionsController {
  constructor(
    private readonly database: Database,
    private readonly subscriptions: Subscriptions,
  ) {}

  @Get()
  @Requires('VIEW')
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Linker() hal: Hal,
  ): Promise<HalPage<SubscriptionResource>> {
    const all = await listSubscriptions(this.database.pool);
    const items = all.slice(input.page * input.size, (input.page + 1) * input.size);
    return hal.page('subscriptionResourceList', { items, total: all.length }, input, (each) =>
      resource(each, hal),
    );
  }

  @Get(':name')
  @Requires('VIEW')
  async get(
    @Input(Named) { name }: z.output<typeof Named>,
    @Linker() hal: Hal,
  ): Promise<SubscriptionResource> {
    return resource(await this.subscriptions.get(name), hal);
  }

  @Post()
  @Accepts({ json: Definition })
  @Requires('CREATE')
  create(@Body() body: unknown, @Who() who: Principal): Promise<SubscriptionReceipt> {
    return this.subscriptions.save(parseDefinition(body), who, { replace: false, dryRun: false });
  }

  @Put(':name')
  @Accepts({ json: Definition.partial({ name: true }) })
  @Requires('CREATE')
  put(
    @Input(Putting) { name, dryRun }: z.output<typeof Putting>,
    @Body() body: object | undefined,
    @Who() who: Principal,
  ): Promise<SubscriptionReceipt> {
    const definition = parseDefinition({ ...body, name });
    return this.subscriptions.save(definition, who, { replace: true, dryRun });
  }

  @Delete(':name')
  @Requires('DESTROY')
  destroy(@Input(Named) { name }: z.output<typeof Named>, @Who() who: Principal): Promise<void> {
    return this.subscriptions.destroy(name, who);
  }
}

function resource(subscription: StoredSubscription, hal: Hal): SubscriptionResource {
  const { name, group, createdBy, createdAt } = subscription;
  const shown = { ...masked(subscription), group, createdBy, createdOn: createdAt.toISOString() };
  return hal.withSelf(shown, 'subscriptions', name);
}
