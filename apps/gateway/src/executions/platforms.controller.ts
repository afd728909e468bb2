import type { HalPage, PlatformLoad, PlatformResource } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import { PLATFORM_TYPES } from '@millrace/settings';
import { platformLoads } from '@millrace/store';
import { Controller, Get } from '@nestjs/common';
import { Requires } from '../access/rules.js';
import { Hal, Linker } from '../http/links.js';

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
        type: PLATFORM_TYPES[type].title,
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
        type: PLATFORM_TYPES[type].title,
        maximumTaskExecutions: maxConcurrentTasks,
        runningExecutionCount: load?.running ?? 0,
        queuedExecutionCount: load?.queued ?? 0,
        links: [],
      };
    });
  }
}
