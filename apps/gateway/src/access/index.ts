import { APP_GUARD } from '@nestjs/core';
import type { Subject } from '../subject.js';
import { AccessGuard } from './access.guard.js';
import { LoginLimit } from './login-limit.js';
import { OpenIdController } from './open-id.controller.js';
import { OpenId } from './open-id.js';
import { SessionController } from './session.controller.js';
import { Sessions } from './sessions.js';
import { TokensController } from './tokens.controller.js';
import { Tokens } from './tokens.js';

export const access: Subject = {
  controllers: [OpenIdController, SessionController, TokensController],
  providers: [LoginLimit, OpenId, Sessions, Tokens, { provide: APP_GUARD, useClass: AccessGuard }],
};
