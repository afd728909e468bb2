import { metricsText } from '@millrace/observability';
import { Resources } from '@millrace/service';
import { Controller, Get, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Requires } from '../access/rules.js';

@Controller('management')
export class MetricsController {
  constructor(private readonly resources: Resources) {}

  @Get('prometheus')
  @Requires('MANAGE')
  async metrics(@Res() reply: FastifyReply): Promise<void> {
    const text = await metricsText(this.resources);
    await reply.type('text/plain; version=0.0.4; charset=utf-8').send(text);
  }
}
