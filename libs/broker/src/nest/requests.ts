/** Every client listens here, and picks out its own replies by their correlation id. */
export const REPLIES = 'millrace-replies';

export interface RequestHeaders {
  pattern: string;
  correlationId: string;
  replyTo: string;
  /** When the caller stops waiting, in milliseconds since 1970. */
  deadline: string;
}

export interface ReplyHeaders {
  correlationId: string;
  /** The body of a failure is a MillraceError. */
  outcome: 'success' | 'failure';
}

/** `registry.register-app` is answered by the group `registry` on `millrace-registry`. */
export function routeOf(pattern: string): { destination: string; service: string } {
  const [service = pattern] = pattern.split('.');
  return { destination: `millrace-${service}`, service };
}

/** JSON has no `undefined`, so that is an empty body. */
export function encode(value: unknown): string {
  return JSON.stringify(value) ?? '';
}

export function decode(body: Buffer): unknown {
  return body.length === 0 ? undefined : JSON.parse(body.toString());
}
