import type { RegistryApi, RegistryReply, RegistryRequest } from '@millrace/contracts';
import { openRequest, Resources, type SignedRequest } from '@millrace/service';
import { Controller } from '@nestjs/common';
import { MessagePattern, Payload } from '@nestjs/microservices';
import { Apps } from './apps.js';
import { Definitions } from './definitions.js';

type Handlers = {
  [Operation in keyof RegistryApi]: (
    request: RegistryRequest<Operation>,
  ) => Promise<RegistryReply<Operation>>;
};

@Controller()
export class RegistryController {
  private readonly handlers: Handlers;

  constructor(
    private readonly resources: Resources,
    apps: Apps,
    definitions: Definitions,
  ) {
    this.handlers = {
      'list-apps': (request) => apps.list(request),
      'describe-app': (request) => apps.describe(request),
      'register-app': (request) => apps.register(request),
      'import-apps': (request) => apps.import(request),
      'make-default': (request) => apps.makeDefault(request),
      'unregister-app': ({ by, ...id }) => apps.unregister(id, by),
      'unregister-all': ({ by }) => apps.unregister('all', by),
      'list-definitions': (request) => definitions.list(request),
      'get-definition': ({ name }) => definitions.get(name),
      'create-definition': (request) => definitions.create(request),
      'update-definition': (request) => definitions.update(request),
      'definition-history': ({ name }) => definitions.history(name),
      'validate-definition': ({ name }) => definitions.validate(name),
      'destroy-definitions': (request) => definitions.destroy(request),
    };
  }

  @MessagePattern('registry.ask')
  answer<Operation extends keyof RegistryApi>(
    @Payload() signed: SignedRequest<Operation>,
  ): Promise<RegistryReply<Operation>> {
    return this.handlers[signed.operation](
      openRequest(this.resources.installation.signingKey, signed),
    );
  }
}
