import { Text } from '@millrace/contracts/schemas';
import { Body, Controller, Delete, Headers, HttpCode, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Accepts, parseParameters } from '../http/input.js';
import { Requires } from './rules.js';
import { Sessions } from './sessions.js';
import { tokenIn } from './tokens.js';

export const SESSION_PATH = '/security/session';

const Proof = z.object({ token: Text.trim().optional(), code: Text.optional() });

@Controller(SESSION_PATH)
export class SessionController {
  constructor(private readonly sessions: Sessions) {}

  /** Only the body is read, so that no secret is invited into a URL. */
  @Post()
  @HttpCode(204)
  @Accepts({ json: Proof })
  @Requires('none')
  async logIn(
    @Body() body: Record<string, unknown> | undefined,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const cookie = await this.sessions.open(request, parseParameters(Proof, body ?? {}));
    await reply.header('Set-Cookie', cookie).send();
  }

  /** Takes a token and no cookie, so that a session cannot prolong itself. */
  @Post('link')
  @Requires('VIEW', { tasks: 'none' })
  async link(@Headers('authorization') authorization?: string): Promise<{ path: string }> {
    return { path: await this.sessions.link(tokenIn(authorization)) };
  }

  @Delete()
  @HttpCode(204)
  @Requires('none')
  async logOut(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const cookie = await this.sessions.close(request);
    await reply.header('Set-Cookie', cookie).send();
  }
}
