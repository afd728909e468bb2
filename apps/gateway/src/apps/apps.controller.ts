import {
  APP_TYPES,
  type AppResource,
  BOOT_VERSIONS,
  type DetailedAppResource,
  type HalPage,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { RegistryClient } from '@millrace/service';
import { Controller, Delete, Get, HttpCode, Post, Put } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Flag, Input, paging } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';

const ONE_APP = [':type/:name', ':type/:name/:version'];
const LIST_KEY = 'appRegistrationResourceList';

const AppId = z.object({ type: z.enum(APP_TYPES), name: Text, version: Text.optional() });
const Listing = z.object({
  ...paging,
  type: z.enum(APP_TYPES).optional(),
  search: Text.optional(),
  version: Text.optional(),
  defaultVersion: Flag.optional(),
});
const Describing = AppId.extend({ exhaustive: Flag.default(false) });
const Registering = AppId.extend({
  uri: Text,
  'metadata-uri': Text.optional(),
  bootVersion: z.enum(BOOT_VERSIONS).optional(),
  force: Flag.optional(),
});
const Importing = z
  .object({ uri: Text.optional(), apps: Text.optional(), force: Flag.default(false) })
  .refine(({ uri, apps }) => uri ?? apps, "it needs 'uri' or 'apps'");
const VersionId = AppId.required();

@Controller('apps')
export class AppsController {
  constructor(private readonly registry: RegistryClient) {}

  @Get()
  @Requires('VIEW', { tasks: 'none' })
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Linker() hal: Hal,
  ): Promise<HalPage<AppResource>> {
    return hal.page(LIST_KEY, await this.registry.ask('list-apps', input), input, (app) =>
      linked(app, hal),
    );
  }

  @Get(ONE_APP)
  @Requires('VIEW', { tasks: 'none' })
  describe(@Input(Describing) input: z.output<typeof Describing>): Promise<DetailedAppResource> {
    return this.registry.ask('describe-app', input);
  }

  @Post(ONE_APP)
  @Requires('CREATE')
  async register(
    @Input(Registering) { 'metadata-uri': metadataUri, ...app }: z.output<typeof Registering>,
    @Who() who: Principal,
  ): Promise<void> {
    await this.registry.ask('register-app', { ...app, metadataUri, by: who.name });
  }

  @Post()
  @Requires('CREATE')
  async import(
    @Input(Importing) input: z.output<typeof Importing>,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<HalPage<AppResource>> {
    return hal.whole(
      LIST_KEY,
      await this.registry.ask('import-apps', { ...input, by: who.name }),
      (app) => linked(app, hal),
    );
  }

  @Put(':type/:name/:version')
  @HttpCode(202)
  @Requires('MODIFY')
  async makeDefault(
    @Input(VersionId) id: z.output<typeof VersionId>,
    @Who() who: Principal,
  ): Promise<void> {
    await this.registry.ask('make-default', { ...id, by: who.name });
  }

  @Delete(ONE_APP)
  @Requires('DESTROY')
  async unregister(@Input(AppId) id: z.output<typeof AppId>, @Who() who: Principal): Promise<void> {
    await this.registry.ask('unregister-app', { ...id, by: who.name });
  }

  @Delete()
  @Requires('DESTROY')
  async unregisterAll(@Who() who: Principal): Promise<void> {
    await this.registry.ask('unregister-all', { by: who.name });
  }
}

function linked(app: AppResource, hal: Hal): AppResource {
  return hal.withSelf(app, 'apps', app.type, app.name, app.version);
}
