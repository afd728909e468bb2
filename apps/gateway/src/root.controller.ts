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
    const links = Object.fromEntries(
      offered.flatMap((subject) => Object.entries(subject.links ?? {})),
    );
    return { _links: hal.links(links), 'api.revision': API_REVISION };
  }
}
