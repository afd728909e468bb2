import { Text } from '@millrace/contracts/schemas';
import { RegistryClient } from '@millrace/service';
import { Controller, Get } from '@nestjs/common';
import { z } from 'zod';
import { Requires } from '../access/rules.js';
import { Id, Input } from '../http/input.js';
import { type Proposal, propose } from './propose.js';

const MOST_APPS = 2000;

const Completing = z.object({
  language: z.enum(['task', 'stream']),
  start: Text.max(16_000).default(''),
  detailLevel: Id.min(1, 'expected 1 or more').default(1),
});

@Controller('completions')
export class CompletionsController {
  constructor(private readonly registry: RegistryClient) {}

  @Get(':language')
  @Requires('VIEW')
  async complete(
    @Input(Completing) { language, start, detailLevel }: z.output<typeof Completing>,
  ): Promise<{ proposals: Proposal[] }> {
    const { registry } = this;
    const all = { defaultVersion: true, page: 0, size: MOST_APPS, sort: [] };
    const proposals = await propose(language, start, {
      apps: (await registry.ask('list-apps', all)).items,
      optionsOf: async ({ type, name }, exhaustive) =>
        (await registry.ask('describe-app', { type, name, exhaustive })).options,
      showsAll: detailLevel > 1,
    });
    return { proposals };
  }
}
