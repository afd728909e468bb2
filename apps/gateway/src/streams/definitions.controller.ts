import { redactUri } from '@millrace/artifacts';
import {
  describeError,
  type HalPage,
  MillraceError,
  type StreamAppResource,
  type StreamDefinitionResource,
  type ValidationResource,
} from '@millrace/contracts';
import { Properties, Text } from '@millrace/contracts/schemas';
import { appLabel, parseStream, type StreamApp } from '@millrace/dsl';
import { Resources } from '@millrace/service';
import { findStreams, listStreams, type StoredStream } from '@millrace/store';
import { Body, Controller, Delete, Get, Post, Put } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Flag, Input, paging } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { findStream } from './errors.js';
import { Named, propertiesIn, Selected } from './parameters.js';
import { chooseVersion, StreamPlanner } from './planner.js';
import { definitionResource, maskedStream } from './resources.js';
import { Streams } from './streams.js';

const LIST = 'streamDefinitionResourceList';

const Listing = z.object({ ...paging, search: Text.optional() });
const Relating = Named.extend({ nested: Flag.default(false) });
const Creating = z.object({
  name: Text.max(255),
  definition: Text,
  description: Text.max(255).default(''),
  deploy: Flag.default(false),
});
const Redefining = Named.extend({
  definition: Text.optional(),
  description: Text.max(255).optional(),
  properties: Properties.optional(),
});

@Controller('streams')
export class StreamDefinitionsController {
  constructor(
    private readonly resources: Resources,
    private readonly streams: Streams,
    private readonly planner: StreamPlanner,
  ) {}

  @Get('definitions')
  @Requires('VIEW')
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Linker() hal: Hal,
  ): Promise<HalPage<StreamDefinitionResource>> {
    const page = await listStreams(this.resources.database.pool, input);
    return hal.page(LIST, page, input, (stream) => present(stream, hal));
  }

  @Get('definitions/:name')
  @Requires('VIEW')
  async get(
    @Input(Named) { name }: z.output<typeof Named>,
    @Linker() hal: Hal,
  ): Promise<StreamDefinitionResource> {
    return present(await this.find(name), hal);
  }

  /** The fields of a JSON body that are not parameters are deployment properties. */
  @Post('definitions')
  @Requires('CREATE')
  async create(
    @Input(Creating) { name, definition: dsl, description, deploy }: z.output<typeof Creating>,
    @Body() body: unknown,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<StreamDefinitionResource> {
    const properties = deploy ? propertiesIn(body, Object.keys(Creating.shape)) : undefined;
    await this.streams.create({ name, dsl, description }, properties, who.name);
    return this.get({ name }, hal);
  }

  @Put('definitions/:name')
  @Requires('CREATE')
  async redefine(
    @Input(Redefining) { name, definition: dsl, ...change }: z.output<typeof Redefining>,
    @Body('description') sentDescription: unknown,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<StreamDefinitionResource> {
    const description = sentDescription === '' ? '' : change.description;
    await this.streams.redefine(name, { ...change, dsl, description }, who.name);
    return this.get({ name }, hal);
  }

  @Delete(['definitions', 'definitions/:name'])
  @Requires('DESTROY')
  destroy(
    @Input(Selected) { name }: z.output<typeof Selected>,
    @Who() who: Principal,
  ): Promise<void> {
    return this.streams.destroy(name, who.name);
  }

  /** The stream and those that tap it; with `nested`, also the taps of those. */
  @Get('definitions/:name/related')
  @Requires('VIEW')
  async related(
    @Input(Relating) { name, nested }: z.output<typeof Relating>,
    @Linker() hal: Hal,
  ): Promise<HalPage<StreamDefinitionResource>> {
    const all = await findStreams(this.resources.database.pool);
    const sources = all.map((stream) => parseStream(stream.name, stream.dsl).source?.name);
    const related = new Set([(await this.find(name)).name]);
    for (const tapped of nested ? related : [name]) {
      all.forEach(
        (tap, index) => sources[index]?.startsWith(`${tapped}.`) && related.add(tap.name),
      );
    }
    const streams = [...related].flatMap((each) => all.filter((stream) => stream.name === each));
    return hal.whole(LIST, streams, (stream) => present(stream, hal));
  }

  @Get('definitions/:name/applications')
  @Requires('VIEW')
  async applications(
    @Input(Named) { name }: z.output<typeof Named>,
    @Linker() hal: Hal,
  ): Promise<StreamAppResource[]> {
    const definition = parseStream(name, (await this.find(name)).dsl);
    const versions = await this.planner.versionsOf(definition);
    return definition.apps.map((app) => {
      const { metadataUri, uri, ...version } = chooseVersion(app, versions);
      const shown = { ...version, uri: redactUri(uri), versions: null, label: appLabel(app) };
      return hal.withSelf(shown, 'apps', shown.type, shown.name, shown.version);
    });
  }

  @Get('validation/:name')
  @Requires('VIEW')
  async validate(@Input(Named) { name }: z.output<typeof Named>): Promise<ValidationResource> {
    const stream = await this.find(name);
    const appStatuses: ValidationResource['appStatuses'] = {};
    const problems: ValidationResource['problems'] = {};
    for (const app of parseStream(name, stream.dsl).apps) {
      const key = `${app.type}:${appLabel(app)}`;
      const problem = await this.problemOf(name, app);
      appStatuses[key] = problem ? 'invalid' : 'valid';
      if (problem) problems[key] = problem;
    }
    const { description } = stream;
    return { appName: name, dsl: maskedStream(stream), description, appStatuses, problems };
  }

  /** Judges the app as it would be deployed without further properties. */
  private async problemOf(name: string, app: StreamApp): Promise<string | undefined> {
    try {
      const alone = { name, inlineName: null, source: null, sink: null, apps: [app] };
      const [plan] = await this.planner.plan(alone, {});
      if (!plan || plan.kind === 'built-in') return undefined;
      return await this.resources.artifacts.problemWith(plan.app.uri);
    } catch (error) {
      if (error instanceof MillraceError) return describeError(error);
      throw error;
    }
  }

  private find(name: string): Promise<StoredStream> {
    return findStream(this.resources.database.pool, name);
  }
}

function present(stream: StoredStream, hal: Hal): StreamDefinitionResource {
  return hal.withSelf(definitionResource(stream), 'streams', 'definitions', stream.name);
}
