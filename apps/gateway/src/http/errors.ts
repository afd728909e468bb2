import {
  describeError,
  type ErrorKind,
  type ErrorResource,
  MillraceError,
} from '@millrace/contracts';
import { type Log, Resources } from '@millrace/service';
import { isConnectionError } from '@millrace/store';
import {
  type ArgumentsHost,
  Catch,
  type ExceptionFilter,
  HttpException,
  NotFoundException,
} from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { LARGEST_BODY } from './server.js';

const STATUS: Record<ErrorKind, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  unprocessable: 422,
  'rate-limited': 429,
  // SCDF's status for a full platform, which its users' retry loops look for.
  full: 500,
  internal: 500,
  unavailable: 503,
};

export function errorResource({ code, kind, message, remedy }: MillraceError): ErrorResource {
  const className = code
    .toLowerCase()
    .replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
  return { message, remedy, logref: `${className}Exception`, code, kind };
}

/** What the caller may be told of any error. A fault of ours goes to the log instead. */
export function userError(error: unknown, log: Log): MillraceError {
  if (error instanceof MillraceError) return error;
  if (isConnectionError(error)) {
    return new MillraceError('DATABASE_UNREACHABLE', {
      kind: 'unavailable',
      message: `The database cannot be reached: ${describeError(error)}.`,
      remedy: 'Try again when it is back. Running tasks are not affected.',
    });
  }
  const status =
    error instanceof HttpException
      ? error.getStatus()
      : (error as { statusCode?: number }).statusCode;
  if (status === 413) {
    return new MillraceError('REQUEST_TOO_LARGE', {
      kind: 'too-large',
      message: `The request's body is larger than ${LARGEST_BODY / 2 ** 20} MiB.`,
      remedy: 'Send it in several requests, or put the data in a file and pass its path.',
    });
  }
  if (status && status < 500)
    return new MillraceError('BAD_REQUEST', { kind: 'invalid', message: describeError(error) });
  log(`A request failed: ${(error as Error).stack ?? describeError(error)}`);
  return new MillraceError('INTERNAL', {
    kind: 'internal',
    message: 'Millrace failed while handling the request.',
    remedy: "See the server's log.",
  });
}

@Catch()
export class ErrorFilter implements ExceptionFilter {
  constructor(private readonly resources: Resources) {}

  catch(thrown: unknown, host: ArgumentsHost): void {
    const request = host.switchToHttp().getRequest<FastifyRequest>();
    const reply = host.switchToHttp().getResponse<FastifyReply>().type('application/json');
    if (thrown instanceof NotFoundException) {
      const [path] = request.url.split('?');
      const message = `There is no ${request.method} ${path}. GET / lists what there is.`;
      return void reply
        .code(404)
        .send({ timestamp: new Date(), status: 404, error: 'Not Found', message, path });
    }
    const error = userError(thrown, this.resources.log);
    if (error.kind === 'unauthenticated')
      void reply.header('WWW-Authenticate', 'Basic realm="Millrace"');
    // Fastify would hang up, and a client that is still sending would never read the reason.
    if (error.kind === 'too-large') void reply.removeHeader('connection');
    const errors = [{ ...errorResource(error), _links: { self: { href: '/' } } }];
    // For 403 alone, SCDF's client reads a message at the top.
    void reply.code(STATUS[error.kind]).send({
      _embedded: { errors },
      ...(error.kind === 'forbidden' && { message: error.message }),
    });
  }
}
