import type { AppOption } from '@millrace/contracts';
import { Controller, Get } from '@nestjs/common';
import { Requires } from '../access/rules.js';

const OPTIONS: [name: string, type: string, defaultValue: unknown, description: string][] = [
  ['max-wait-time', 'Integer', 0, "Milliseconds from a step's launch to its end. 0 is no limit."],
  [
    'max-start-wait-time',
    'Integer',
    0,
    "Milliseconds from a step's launch to its start. 0 is no limit.",
  ],
  ['split-thread-core-pool-size', 'Integer', null, 'The most steps that run at once.'],
  [
    'increment-instance-enabled',
    'Boolean',
    true,
    'Makes each launch a new job instance, by run.id.',
  ],
  ['uuid-instance-enabled', 'Boolean', false, 'Makes each launch a new job instance, by ctr.id.'],
  ['platform-name', 'String', null, 'The platform of all steps.'],
  ['composed-task-arguments', 'String', null, 'Arguments for every step.'],
  ['composed-task-properties', 'String', null, 'Launch properties for the steps.'],
];

@Controller('tasks/ctr')
export class RunnerOptionsController {
  /** The options of SCDF's composed task runner that have an effect here. */
  @Get('options')
  @Requires('VIEW', { tasks: 'none' })
  options(): AppOption[] {
    return OPTIONS.map(([name, type, defaultValue, description]) => ({
      id: name,
      name,
      type: `java.lang.${type}`,
      description,
      shortDescription: description,
      defaultValue,
      hints: { keyHints: [], keyProviders: [], valueHints: [], valueProviders: [] },
      deprecation: null,
      deprecated: false,
    }));
  }
}
