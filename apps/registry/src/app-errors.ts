import { redactUri } from '@millrace/artifacts';
import { type AppId, type AppVersion, MillraceError } from '@millrace/contracts';

export function alreadyRegistered({ type, name, uri }: AppVersion): MillraceError {
  return new MillraceError('APP_ALREADY_REGISTERED', {
    kind: 'conflict',
    message: `The '${type}:${name}' application is already registered as ${redactUri(uri)}`,
    remedy: 'Add --force to replace it, or register another version with --version.',
  });
}

export function differentProgram(
  current: AppVersion,
  app: Pick<AppVersion, 'name' | 'uri'>,
): MillraceError {
  return new MillraceError('APP_URI_MISMATCH', {
    kind: 'conflict',
    message: `The app ${app.name} is ${redactUri(current.uri)}, and ${redactUri(app.uri)} differs from that in more than its version.`,
    remedy: 'Register it under another name, or add --force if it is a version of the same app.',
  });
}

export function builtIn({ name }: AppId): MillraceError {
  return new MillraceError('UNREGISTER_APP', {
    kind: 'conflict',
    message: `The app ${name} is built in, so it cannot be unregistered.`,
    remedy: 'To replace it, register your own app under that name.',
  });
}

export function inUse({ type, name }: AppId, streams: string[]): MillraceError {
  return new MillraceError('UNREGISTER_APP', {
    kind: 'conflict',
    message: `The app ${type}:${name} is used by the deployed stream ${streams.join(', ')}.`,
    remedy: 'Undeploy the stream, or update it to another version of the app.',
  });
}
