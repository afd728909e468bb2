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

export function refuseDeployed({ name, state, version }: StoredStream): void {
  if (version === null || (state !== 'deployed' && state !== 'deploying')) return;
  throw new MillraceError(`STREAM_ALREADY_${state.toUpperCase()}`, {
    kind: 'conflict',
    message: `Stream '${name}' is already ${state === 'deployed' ? 'deployed' : 'being deployed'}`,
    remedy: `Change it with "millrace stream update ${name}", or undeploy it first.`,
  });
}

export function duplicate(name: string): MillraceError {
  return new MillraceError('DUPLICATE_STREAM_DEFINITION', {
    kind: 'conflict',
    message: `Cannot create stream ${name} because another one has already been created with the same name`,
    remedy: 'Choose another name, or change that stream with "millrace stream update".',
  });
}
