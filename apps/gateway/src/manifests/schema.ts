// The command sends each scalar as the text that was written, so that version 1.10 is not 1.1.
// Editors and other clients see numbers and booleans there, so both are accepted.
import {
  APP_TYPES,
  BOOT_VERSIONS,
  CATCH_UP_POLICIES,
  OVERLAP_POLICIES,
  SCHEDULE_DEFAULTS,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { z } from 'zod';
import { Flag } from '../http/input.js';

const Scalar = z
  .union([Text, z.number(), z.boolean()], {
    error: ({ input }) => (input === undefined ? undefined : 'expected one value, such as text'),
  })
  .transform(String);
const Word = Scalar.pipe(z.string().trim().min(1).max(255));
const AppWord = Word.refine((text) => !/[:\p{Cc}]/u.test(text), 'must not hold ":"');
const Amount = z
  .union([z.number(), z.string().regex(/^\d+(\.\d+)?$/, 'expected a number')], 'expected a number')
  .transform(Number);
const List = z.array(Scalar).default([]);
const Properties = z
  .record(Text, Scalar)
  .default({})
  .describe('Keys are written whole, such as app.<app>.<key> and deployer.<app>.<key>.');
const Description = Scalar.pipe(z.string().max(255)).default('');
const Definition = Scalar.pipe(z.string().trim().min(1));

export const AppSchema = z.strictObject({
  name: AppWord,
  type: z.enum(APP_TYPES).default('task'),
  uri: Text.describe('A path from this file, or a file:, http(s):, maven: or docker: URI.'),
  version: AppWord.optional().describe('Needed only if the URI does not end in it.'),
  metadataUri: Text.optional(),
  bootVersion: Scalar.pipe(z.enum(BOOT_VERSIONS)).optional(),
  default: Flag.optional().describe('Needed on one version, when several of an app are listed.'),
});

export const TaskSchema = z.strictObject({
  name: Word,
  definition: Definition.describe('An app and its properties, or a composed task.'),
  description: Description,
  properties: Properties,
});

export const ScheduleSchema = z.strictObject({
  name: Word,
  task: Word,
  expression: Definition.describe('A cron expression, such as "30 2 * * MON-FRI".'),
  timeZone: Text.default(SCHEDULE_DEFAULTS.timeZone),
  arguments: List,
  properties: Properties,
  version: Word.nullable().default(null).describe("Pins the app's version."),
  platform: Word.nullable().default(null),
  overlap: z.enum(OVERLAP_POLICIES).default(SCHEDULE_DEFAULTS.overlap),
  catchUp: z.enum(CATCH_UP_POLICIES).default(SCHEDULE_DEFAULTS.catchUp),
  catchUpWindow: Word.default(SCHEDULE_DEFAULTS.catchUpWindow),
  overdueAfter: Word.nullable().default(null),
  paused: Flag.optional().describe('Left out, a pause that an operator made stays.'),
});

const SubscriptionSchema = z.strictObject({
  name: Word,
  destination: Text.optional().describe('Default: task-events.'),
  taskNames: List,
  states: List,
  action: z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('log') }),
    z.strictObject({
      type: z.literal('webhook'),
      url: Text,
      key: Scalar,
      timeoutSeconds: Amount.optional(),
    }),
    z.strictObject({ type: z.literal('mail'), to: z.array(Text) }),
    z.strictObject({ type: z.literal('launch'), task: Word, args: List, properties: Properties }),
  ]),
  maxAttempts: Amount.optional(),
});

export const StreamSchema = z.strictObject({
  name: Word,
  definition: Definition,
  description: Description,
  deployed: Flag.default(true),
  properties: Properties,
});

export const ManifestSchema = z
  .strictObject({
    apps: z.array(AppSchema),
    tasks: z.array(TaskSchema),
    schedules: z.array(ScheduleSchema),
    subscriptions: z.array(SubscriptionSchema),
    streams: z.array(StreamSchema),
  })
  .partial();

/** The schema of a file, for editors. The command fills in its values before the server sees it. */
export function fileJsonSchema(): object {
  const Values = z.record(z.string(), Scalar);
  const File = ManifestSchema.extend({
    values: Values.optional().describe('What ${values.NAME} stands for.'),
    environments: z
      .record(z.string(), Values)
      .optional()
      .describe('For each environment, the values that differ. Choose one with --env.'),
  }).meta({ title: 'Millrace definitions' });
  return z.toJSONSchema(File, {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      const placeholder = { type: 'string' as const, pattern: '\\$\\{values\\.' };
      if (!jsonSchema.enum && !jsonSchema.pattern) return;
      jsonSchema.anyOf = [{ enum: jsonSchema.enum, pattern: jsonSchema.pattern }, placeholder];
      delete jsonSchema.enum;
      delete jsonSchema.pattern;
    },
  });
}
