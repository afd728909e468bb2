import { mapValues } from '@millrace/contracts';
import type { Adapter } from '../adapters.js';
import { Foundation } from './foundation.js';
import { FoundryApps } from './foundry-apps.js';
import { FoundryPlatform } from './foundry-platform.js';
import { optionsOf } from './options.js';
import { UNFINISHED } from './task-apps.js';

export const cloudFoundry: Adapter = {
  open: async (account, context) => new FoundryPlatform(new Foundation(account), context),
  check(_taskName, plan) {
    optionsOf(
      mapValues(plan.deployerProperties, ({ value }) => value),
      false,
    );
  },
  async probe(account) {
    const foundation = new Foundation(account);
    const { org, space } = foundation.connection;
    const running = await foundation.countTasks(UNFINISHED).finally(() => foundation.close());
    return `Space ${space} of org ${org}, tasks running: ${running}`;
  },
  apps: {
    open: async (account, context) => new FoundryApps(new Foundation(account), context),
    check: (plan) => void optionsOf(plan.deployerProperties, false),
  },
};
