import {
  type DefinitionResource,
  type DefinitionSummary,
  type HalPage,
  type RevisionResource,
  taskExecutionStatus,
  type ValidationResource,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { RegistryClient } from '@millrace/service';
import { cleanUpMatching, Database, readLatestExecutions } from '@millrace/store';
import { Body, Controller, Delete, Get, HttpCode, Post, Put } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { executionResource } from '../executions/resources.js';
import { Flag, Input, paging } from '../http/input.js';
import { LaunchProperties } from '../http/launch-parameters.js';
import { Hal, Linker } from '../http/links.js';

const Named = z.object({ name: Text });
const Reading = Named.extend({ manifest: Flag.default(false) });
const Listing = z.object({
  ...paging,
  manifest: Flag.default(false),
  taskName: Text.optional(),
  search: Text.optional(),
  description: Text.optional(),
  dslText: Text.optional(),
});
const Updating = Named.extend({
  definition: Text.optional(),
  description: Text.max(255).optional(),
  properties: LaunchProperties.optional(),
});
const Creating = Updating.extend({ definition: Text });
const Destroying = z.object({ name: Text.optional(), cleanup: Flag.default(false) });

@Controller('tasks')
export class DefinitionsController {
  constructor(
    private readonly registry: RegistryClient,
    private readonly database: Database,
  ) {}

  @Get('definitions')
  @Requires('VIEW', { tasks: 'filtered' })
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<HalPage<DefinitionResource>> {
    const page = await this.registry.ask('list-definitions', {
      ...input,
      taskName: input.taskName ?? input.search,
      tasks: who.tasks,
    });
    return hal.page(
      'taskDefinitionResourceList',
      page,
      input,
      await this.presenter(page.items, input.manifest, hal),
    );
  }

  @Get('definitions/:name')
  @Requires('VIEW', { tasks: { name: 'name' } })
  async get(
    @Input(Reading) { name, manifest }: z.output<typeof Reading>,
    @Linker() hal: Hal,
  ): Promise<DefinitionResource> {
    return this.present(await this.registry.ask('get-definition', { name }), manifest, hal);
  }

  @Post('definitions')
  @HttpCode(200)
  @Requires('CREATE', { tasks: { name: 'name' } })
  async create(
    @Input(Creating) input: z.output<typeof Creating>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<DefinitionResource> {
    return this.present(
      await this.registry.ask('create-definition', { ...input, by: who.name }),
      false,
      hal,
    );
  }

  @Put('definitions/:name')
  @Requires('CREATE', { tasks: { name: 'name' } })
  async update(
    @Input(Updating) input: z.output<typeof Updating>,
    @Body('description') sentDescription: unknown,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<DefinitionResource> {
    // Here an empty description is not an absent one: it clears the old text.
    const description = sentDescription === '' ? '' : input.description;
    return this.present(
      await this.registry.ask('update-definition', { ...input, description, by: who.name }),
      false,
      hal,
    );
  }

  @Get('definitions/:name/history')
  @Requires('VIEW', { tasks: { name: 'name' } })
  history(@Input(Named) input: z.output<typeof Named>): Promise<RevisionResource[]> {
    return this.registry.ask('definition-history', input);
  }

  @Get('validation/:name')
  @Requires('VIEW', { tasks: { name: 'name' } })
  validate(@Input(Named) input: z.output<typeof Named>): Promise<ValidationResource> {
    return this.registry.ask('validate-definition', input);
  }

  @Delete(['definitions', 'definitions/:name'])
  @Requires('DESTROY', { tasks: { name: 'name' } })
  async destroy(
    @Input(Destroying) { name, cleanup }: z.output<typeof Destroying>,
    @Who() who: Principal,
  ): Promise<void> {
    const destroyed = await this.registry.ask('destroy-definitions', { name, by: who.name });
    if (cleanup) await cleanUpMatching(this.database, { names: destroyed }, 'data');
  }

  private async present(
    definition: DefinitionSummary,
    manifest: boolean,
    hal: Hal,
  ): Promise<DefinitionResource> {
    return (await this.presenter([definition], manifest, hal))(definition);
  }

  /** Reads the latest executions of all the definitions at once. */
  private async presenter(
    definitions: DefinitionSummary[],
    manifest: boolean,
    hal: Hal,
  ): Promise<(definition: DefinitionSummary) => DefinitionResource> {
    const executions = await readLatestExecutions(
      this.database.pool,
      definitions.map(({ name }) => name),
    );
    const latest = new Map(executions.map((execution) => [execution.name, execution]));
    const withoutManifest = manifest
      ? {}
      : { resourceUrl: null, appProperties: null, deploymentProperties: null };
    return (definition) => {
      const last = latest.get(definition.name);
      const lastTaskExecution = last ? { ...executionResource(last), ...withoutManifest } : null;
      const status = last ? taskExecutionStatus(last.state) : 'UNKNOWN';
      return hal.withSelf(
        { ...definition, lastTaskExecution, status },
        'tasks',
        'definitions',
        definition.name,
      );
    };
  }
}
