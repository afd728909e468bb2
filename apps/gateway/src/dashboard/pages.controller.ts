import { randomBytes } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Resources } from '@millrace/service';
import { Controller, Get, Headers, NotFoundException, Param, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Requires } from '../access/rules.js';

const TYPES: Record<string, string> = {
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** The libraries write style elements as they run, and mark them with the nonce. */
const policy = (nonce: string): string =>
  `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self' data:; ` +
  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/** The dashboard's files. They hold no data, so anyone may load them. */
@Controller('dashboard')
export class PagesController {
  private readonly folder: string;

  constructor({ programsDirectory }: Resources) {
    this.folder = join(programsDirectory, 'dashboard');
  }

  @Get('assets/:name')
  @Requires('none')
  async asset(
    @Param('name') name: string,
    @Headers('accept-encoding') encodings: string | undefined,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const assets = join(this.folder, 'assets');
    const type = TYPES[extname(name)];
    if (!type || !(await readdir(assets)).includes(name)) throw new NotFoundException();
    const content = await readFile(join(assets, name));
    // Each name holds a hash of the content.
    void reply
      .type(type)
      .headers({ 'Cache-Control': 'public, max-age=31536000, immutable', Vary: 'Accept-Encoding' });
    if (!encodings?.includes('gzip')) return reply.send(content);
    await reply.header('Content-Encoding', 'gzip').send(await promisify(gzip)(content));
  }

  /** Every address is the one page, which routes by itself. */
  @Get(['', '*'])
  @Requires('none')
  async page(@Res() reply: FastifyReply): Promise<void> {
    const nonce = randomBytes(16).toString('base64');
    const html = await readFile(join(this.folder, 'index.html'), 'utf8');
    await reply
      .type('text/html; charset=utf-8')
      .headers({
        'Content-Security-Policy': policy(nonce),
        'Cache-Control': 'no-store',
        'Referrer-Policy': 'same-origin',
      })
      .send(html.replace('{nonce}', nonce));
  }
}
