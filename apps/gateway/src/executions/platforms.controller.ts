import type { HalPage, PlatformLoad, PlatformResource } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import { platformLoads } from '@millrace/store';
import { Controller, Get } from '@nestjs/common';
import { Requires } from '../access/rules.js';
import { Hal, Linker } from '../http/links.js';

const TYPE_NAMES = { local: 'Local' };

@Controller('tasks')
export class PlatformsController {
  constructor(private readonly resources: Resources) {}

  @Get('platforms')
  @Requires('VIEW', { tasks: 'none' })
  list(@Linker() hal: Hal): HalPage<PlatformResource> {
    return hal.whole(
      'launcherResourceList',
      this.resources.settings.platforms,
      ({ name, type, description }) => ({
        name,
        type: TYPE_NAMES[type],
        description,
        options: [],
      }),
    );
  }

  @Get('executions/current')
  @Requires('VIEW', { tasks: 'none' })
  async current(): Promise<PlatformLoad[]> {
    const { database, settings } = this.resources;
    const loads = await platformLoads(
      database.pool,
      settings.platforms.map(({ name }) => name),
    );
    return settings.platforms.map(({ name, type, maxConcurrentTasks }) => {
      const load = loads.find((each) => each.name === name);
      return {
        name,
        type: TYPE_NAMES[type],
        maximumTaskExecutions: maxConcurrentTasks,
        runningExecutionCount: load?.running ?? 0,
        queuedExecutionCount: load?.queued ?? 0,
        links: [],
      };
    });
  }
}
