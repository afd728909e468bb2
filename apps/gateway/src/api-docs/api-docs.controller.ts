import { Resources } from '@millrace/service';
import { Controller, Get, type Type } from '@nestjs/common';
import { DiscoveryService } from '@nestjs/core';
import { Requires } from '../access/rules.js';

@Controller()
export class ApiDocsController {
  constructor(
    private readonly resources: Resources,
    private readonly discovery: DiscoveryService,
  ) {}

  @Get('openapi.json')
  @Requires('any', { tasks: 'none' })
  async openApi(): Promise<object> {
    const controllers = this.discovery.getControllers().map(({ metatype }) => metatype as Type);
    return (await import('./openapi.js')).openApiDocument(controllers, this.resources.version);
  }

  @Get('asyncapi.json')
  @Requires('any', { tasks: 'none' })
  async asyncApi(): Promise<object> {
    return (await import('./asyncapi.js')).asyncApiDocument(this.resources.version);
  }
}
