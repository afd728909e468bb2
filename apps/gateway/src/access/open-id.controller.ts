import { MillraceError } from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { Resources, sameSecret, sign } from '@millrace/service';
import { Controller, Get, HttpCode, Post, Req, Res } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Id, Input } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import type { PendingLogin } from './identity-provider.js';
import { OpenId } from './open-id.js';
import { Requires } from './rules.js';
import { Sessions } from './sessions.js';
import { Tokens } from './tokens.js';

export const OPEN_ID_PATH = '/security/oidc';

const COOKIE = 'millrace-login';
const LOGIN_SECONDS = 600;

/** `millrace login` listens on this port of the browser's machine, and knows its own `state`. */
const Beginning = z.object({
  port: Id.min(1024).max(65_535).optional(),
  state: z
    .string()
    .regex(/^[\w-]{1,100}$/)
    .optional(),
});
const Trading = z.object({ code: Text });

type Pending = PendingLogin & { command: z.output<typeof Beginning> };

@Controller(OPEN_ID_PATH)
export class OpenIdController {
  constructor(
    private readonly resources: Resources,
    private readonly openId: OpenId,
    private readonly tokens: Tokens,
    private readonly sessions: Sessions,
  ) {}

  @Get('login')
  @Requires('none')
  async begin(
    @Input(Beginning) command: z.output<typeof Beginning>,
    @Linker() hal: Hal,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { url, ...login } = await (
      await this.openId.provider()
    ).beginLogin(hal.url(`${OPEN_ID_PATH}/callback`));
    const pending = Buffer.from(JSON.stringify({ ...login, command } satisfies Pending)).toString(
      'base64url',
    );
    // Lax, because the browser comes back from the provider's site.
    const options = {
      httpOnly: true,
      sameSite: 'lax',
      path: '/',
      secure: hal.url('').startsWith('https:'),
      maxAge: LOGIN_SECONDS,
    } as const;
    await reply
      .header(
        'Set-Cookie',
        reply.server.serializeCookie(COOKIE, `${pending}.${this.signatureOf(pending)}`, options),
      )
      .redirect(url, 302);
  }

  @Get('callback')
  @Requires('none')
  async finish(
    @Req() request: FastifyRequest,
    @Linker() hal: Hal,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { command, ...login } = this.pendingIn(request);
    const holder = await (
      await this.openId.provider()
    ).finishLogin(new URL(hal.url(request.url)), login);
    if (holder.roles.length === 0) {
      throw new MillraceError('FORBIDDEN', {
        kind: 'forbidden',
        message: `${holder.name} has no role in Millrace.`,
        remedy: `Have the identity provider put roles such as VIEW in the claim "${this.resources.settings.oidcRolesClaim}".`,
      });
    }
    const code = await this.sessions.oneTimeCode(await this.tokens.forLogin(holder));
    const next = command.port
      ? `http://127.0.0.1:${command.port}/?state=${command.state}&code=${code}`
      : hal.url(`/dashboard/#login=${code}`);
    await reply.redirect(next, 302);
  }

  /** Gives `millrace login` a token for the code that the browser handed it. */
  @Post('token')
  @HttpCode(200)
  @Requires('none')
  trade(
    @Input(Trading) { code }: z.output<typeof Trading>,
    @Req() request: FastifyRequest,
  ): Promise<{ token: string; expiresAt: Date }> {
    return this.sessions.tokenFor(request, code);
  }

  private pendingIn({ server, headers }: FastifyRequest): Pending {
    const [pending = '', signature = ''] =
      server.parseCookie(headers.cookie ?? '')[COOKIE]?.split('.') ?? [];
    if (sameSecret(signature, this.signatureOf(pending)))
      return JSON.parse(Buffer.from(pending, 'base64url').toString()) as Pending;
    throw new MillraceError('LOGIN_FAILED', {
      kind: 'forbidden',
      message: 'This login was not begun in this browser, or took too long.',
      remedy: 'Start it again.',
    });
  }

  private signatureOf(pending: string): string {
    return sign(this.resources.installation.signingKey, `login.${pending}`);
  }
}
