import { DiscoveryService } from '@nestjs/core';
import type { Subject } from '../subject.js';
import { ApiDocsController } from './api-docs.controller.js';

export const apiDocs: Subject = {
  controllers: [ApiDocsController],
  providers: [DiscoveryService],
  links: { openapi: '/openapi.json', asyncapi: '/asyncapi.json' },
};
