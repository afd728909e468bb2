import { execFileSync } from 'node:child_process';
import { MillraceError } from '@millrace/contracts';
import type { PlatformSettings } from '@millrace/settings';

export interface SystemUser {
  name: string;
  uid: number;
  gid: number;
}

/** The user of each platform that names one. A launcher that could not honour that does not start. */
export function platformUsers(platforms: PlatformSettings[]): Map<string | null, SystemUser> {
  return new Map(
    platforms.flatMap(({ name, user }) => (user ? [[name, systemUser(name, user)]] : [])),
  );
}

function systemUser(platform: string, name: string): SystemUser {
  const refusal = (why: string, remedy: string): MillraceError =>
    new MillraceError('INVALID_SETTING', {
      kind: 'invalid',
      message: `The platform "${platform}" cannot run tasks as ${name}: ${why}.`,
      remedy,
    });
  if (process.geteuid?.() !== 0)
    throw refusal(
      'only root can change user',
      'Run the launcher as root, or remove the setting "user".',
    );
  try {
    const idOf = (flag: string): number =>
      Number(execFileSync('id', [flag, '--', name], { encoding: 'utf8', stdio: 'pipe' }));
    return { name, uid: idOf('-u'), gid: idOf('-g') };
  } catch {
    throw refusal('there is no such user', 'Create it, or name another.');
  }
}
