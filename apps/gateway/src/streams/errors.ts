import { MillraceError } from '@millrace/contracts';
import { findStreams, type Queryable, type StoredStream } from '@millrace/store';

export async function findStream(db: Queryable, name: string): Promise<StoredStream> {
  const [stream] = await findStreams(db, [name]);
  if (stream) return stream;
  throw new MillraceError('NO_SUCH_STREAM_DEFINITION', {
    kind: 'not-found',
    message: `Could not find stream definition named ${name}`,
    remedy: 'See the defined streams with "millrace stream list".',
  });
}

export function invalidDeployment(message: string, remedy?: string): MillraceError {
  return new MillraceError('INVALID_STREAM_DEPLOYMENT', { kind: 'invalid', message, remedy });
}

/** A stream's name is also its group, and it must not take the messages of Millrace's own services. */
export function refuseReserved(group: string): void {
  if (!/^millrace(-|$)/.test(group)) return;
  throw new MillraceError('INVALID_STREAM_DEFINITION', {
    kind: 'invalid',
    message: `The name ${group} is reserved for Millrace's own groups on the broker.`,
    remedy: 'Choose a name that does not start with "millrace".',
  });
}

export function noSuchStreamApp(stream: string, label: string, labels: string[]): MillraceError {
  return new MillraceError('NO_SUCH_APP', {
    kind: 'not-found',
    message: `The stream ${stream} has no app called ${label}.`,
    remedy: `Its apps are ${labels.join(', ')}.`,
  });
}
