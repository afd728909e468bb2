import { Launches, Planner } from '@millrace/launch';
import { RegistryClient } from '@millrace/service';
import { Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { Closing } from './http/closing.js';
import { ErrorFilter } from './http/errors.js';
import { RootController } from './root.controller.js';
import { SUBJECTS } from './subjects.js';

export { httpAdapter } from './http/server.js';
export { Closing };

@Module({
  controllers: [RootController, ...SUBJECTS.flatMap(({ controllers }) => controllers)],
  providers: [
    Closing,
    Launches,
    Planner,
    RegistryClient,
    { provide: APP_FILTER, useClass: ErrorFilter },
    ...SUBJECTS.flatMap(({ providers = [] }) => providers),
  ],
})
export class GatewayModule {}
