import {
  CATCH_UP_POLICIES,
  OVERLAP_POLICIES,
  parseProperties,
  type ScheduleChange,
} from '@millrace/contracts';
import { Properties, Text } from '@millrace/contracts/schemas';
import { relaxed } from '@millrace/launch';
import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Flag, parametersOf, parseParameters } from '../http/input.js';
import { LaunchArguments } from '../http/launch-parameters.js';

/** Which parameter tells the task, for a token that covers only some. */
export const BY_SCHEDULE = { tasks: { schedule: 'name' } };
export const BY_TASK = { tasks: { name: 'taskDefinitionName' } };

export const Named = z.object({ name: Text.trim() });

const Changing = z.object({
  taskDefinitionName: Text.optional(),
  expression: Text.trim().optional(),
  timeZone: Text.trim().optional(),
  arguments: LaunchArguments.optional(),
  properties: Properties.optional(),
  version: Text.optional(),
  platform: Text.optional(),
  overlap: z.enum(OVERLAP_POLICIES).optional(),
  catchUp: z.enum(CATCH_UP_POLICIES).optional(),
  catchUpWindow: Text.optional(),
  overdueAfter: Text.optional(),
});

export const Creating = z.object({
  scheduleName: Text.trim(),
  taskDefinitionName: Text,
  paused: Flag.optional(),
});

const CLEARABLE = ['version', 'platform', 'overdueAfter'];

const SCHEDULER_KEY = /^(?:scheduler\.|spring\.cloud\.(?:scheduler|deployer)\.(?=cron\.))(.+)/s;
/** SCDF's clients can send settings only as properties. The keys are in their relaxed form. */
const SETTING_OF_KEY = new Map([
  ['cron.expression', 'expression'],
  ['cron.timezone', 'timeZone'],
  ['overlap', 'overlap'],
  ['catchup', 'catchUp'],
  ['catchupwindow', 'catchUpWindow'],
  ['overdueafter', 'overdueAfter'],
  ['kubernetes.cron.concurrencypolicy', 'overlap'],
]);
const OVERLAP_OF_KUBERNETES = new Map([
  ['Allow', 'allow'],
  ['Forbid', 'skip'],
  ['Replace', 'replace'],
]);

/** Takes the settings out of the properties. As in SCDF, any other `scheduler.` key is a deployer's. */
function withSettingsLifted(sent: unknown): Record<string, unknown> {
  const given = typeof sent === 'string' ? parseProperties(sent) : sent;
  const { properties: all } = parseParameters(Changing.pick({ properties: true }), {
    properties: given,
  });
  if (!all) return {};
  const settings: Record<string, string> = {};
  const properties: [string, string][] = [];
  for (const [key, value] of Object.entries(all)) {
    const [, rest] = SCHEDULER_KEY.exec(key) ?? [];
    const setting = rest && SETTING_OF_KEY.get(relaxed(rest));
    if (setting) settings[setting] = OVERLAP_OF_KUBERNETES.get(value) ?? value;
    else properties.push([rest ? `deployer.*.${rest}` : key, value]);
  }
  return { ...settings, properties: Object.fromEntries(properties) };
}

/** Injects the settings that a request gives, as parameters or as properties. */
export const GivenSettings = createParamDecorator(
  (_: unknown, context: ExecutionContext): ScheduleChange => {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    const { properties, ...parameters } = parametersOf(request);
    // Here an empty parameter is not an absent one: it clears the setting.
    const sent: Record<string, unknown> = {
      ...(request.body as object),
      ...(request.query as object),
    };
    const cleared = CLEARABLE.filter((key) => sent[key] === null || sent[key] === '');
    return {
      ...Object.fromEntries(cleared.map((key) => [key, null])),
      ...parseParameters(Changing, { ...withSettingsLifted(properties), ...parameters }),
    };
  },
);
