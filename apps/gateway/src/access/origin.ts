import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { MillraceError } from '@millrace/contracts';
import type { Settings } from '@millrace/settings';
import type { FastifyRequest } from 'fastify';

/** Keeps out web pages that the operator's browser has open, including those that rebind their name. */
export function originCheck({
  host,
  url,
  allowedHosts,
}: Settings): (request: FastifyRequest) => void {
  const names = [
    'localhost',
    hostname(),
    host,
    ...(url ? [new URL(url).hostname] : []),
    ...allowedHosts,
  ];
  const known = new Set(names.map((name) => name.toLowerCase()));
  return ({ headers, host: asked }) => {
    const [, address, name = ''] =
      /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/.exec(asked.toLowerCase()) ?? [];
    // An address cannot be rebound, so only names need to be known.
    if (!isIP(address ?? name) && !known.has(name)) {
      throw refusal(
        `This server does not answer to the host name "${asked}".`,
        'Add the name to --allowed-hosts.',
      );
    }
    if (headers.origin !== undefined && URL.parse(headers.origin)?.host !== asked.toLowerCase()) {
      throw refusal(
        `Requests from pages of ${headers.origin} are refused.`,
        'Call the API from a program, not from another site.',
      );
    }
  };
}

function refusal(message: string, remedy: string): MillraceError {
  return new MillraceError('FOREIGN_REQUEST', { kind: 'forbidden', message, remedy });
}
