import { Resources } from '@millrace/service';
import { Controller, Get } from '@nestjs/common';
import { Requires } from './access/rules.js';
import { Hal, Linker } from './http/links.js';
import { schedules } from './schedules/index.js';
import { SUBJECTS } from './subjects.js';

/** SCDF's client refuses any other. */
const API_REVISION = 14;

@Controller()
export class RootController {
  constructor(private readonly resources: Resources) {}

  @Get()
  @Requires('any', { tasks: 'none' })
  root(@Linker() hal: Hal): object {
    const offered = SUBJECTS.filter(
      (subject) => subject !== schedules || this.resources.settings.schedulesEnabled,
    );
    const links = offered
      .flatMap((subject) => Object.entries(subject.links ?? {}))
      .map(
        ([rel, to]) =>
          [rel, Array.isArray(to) ? to.map((path) => hal.link(path)) : hal.link(to)] as const,
      );
    return { _links: Object.fromEntries(links), 'api.revision': API_REVISION };
  }
}
