import { Module } from '@nestjs/common';
import { Apps } from './apps.js';
import { Definitions } from './definitions.js';
import { RegistryController } from './registry.controller.js';

@Module({ controllers: [RegistryController], providers: [Apps, Definitions] })
export class RegistryModule {}
