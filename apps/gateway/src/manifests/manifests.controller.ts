import type { ApplyReport, Manifest } from '@millrace/contracts';
import { Controller, Get, HttpCode, Post } from '@nestjs/common';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Flag, Input } from '../http/input.js';
import { Manifests } from './manifests.js';
import { fileJsonSchema } from './schema.js';

const Applying = z.object({
  manifest: z.unknown(),
  dryRun: Flag.default(false),
  prune: Flag.default(false),
});

@Controller('manifest')
export class ManifestsController {
  constructor(private readonly manifests: Manifests) {}

  @Get()
  @Requires('VIEW')
  export(): Promise<Manifest> {
    return this.manifests.export();
  }

  /** Open, because editors fetch it without a token. */
  @Get('schema')
  @Requires('none')
  schema(): object {
    return fileJsonSchema();
  }

  /** Even a dry run needs more than VIEW: it tells whether a guess at a secret is right. */
  @Post()
  @HttpCode(200)
  @Requires('CREATE')
  apply(
    @Input(Applying) { manifest, ...options }: z.output<typeof Applying>,
    @Who() who: Principal,
  ): Promise<ApplyReport> {
    return this.manifests.apply(manifest, options, who);
  }
}
