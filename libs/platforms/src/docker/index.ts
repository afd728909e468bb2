import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { mapValues, MillraceError } from '@millrace/contracts';
import type { PlatformSettings } from '@millrace/settings';
import type { Adapter } from '../adapters.js';
import { DockerApps } from './docker-apps.js';
import { DockerPlatform } from './docker-platform.js';
import { checkAccount, dockerOptions } from './options.js';

export const docker: Adapter = {
  open: async (account, context) => new DockerPlatform(runtimeOf(account), context),
  check(_taskName, plan, account) {
    checkAccount(account);
    dockerOptions(mapValues(plan.deployerProperties, ({ value }) => value));
  },
  isolated: (properties) => dockerOptions(properties).network !== 'host',
  apps: {
    open: async (account, context) => new DockerApps(runtimeOf(account), context),
    check(plan, account) {
      checkAccount(account);
      dockerOptions(plan.deployerProperties);
    },
  },
};

function runtimeOf({ name, connection }: PlatformSettings): string {
  if ('runtime' in connection && connection.runtime) return connection.runtime;
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found = ['docker', 'podman'].find((command) =>
    folders.some((folder) => existsSync(join(folder, command))),
  );
  if (found) return found;
  throw new MillraceError('NO_CONTAINER_RUNTIME', {
    kind: 'unprocessable',
    message: 'An image needs docker or podman, and neither is on the PATH.',
    remedy: `Install one, or name it in platforms.${name}.connection.runtime.`,
  });
}
