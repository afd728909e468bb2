// A second entry point, so that programs which need only types and helpers never load zod.
import { z } from 'zod';
import { MillraceError } from './errors.js';

/** Text that PostgreSQL can store and a process can receive. */
export const Text = z
  .string()
  .refine(
    (text) => !/[\0\p{Surrogate}]/u.test(text),
    'must not hold NUL or half of a surrogate pair',
  );

export const Name = Text.min(1).max(255);

/** Producers in other languages write numbers and booleans where Spring expects strings. */
export const Properties = z.record(
  Text,
  z.union([Text, z.number(), z.boolean()]).transform(String),
);

export const LaunchRequestSchema = z.strictObject({
  name: Name,
  args: z.array(Text).nullish(),
  deploymentProps: Properties.nullish(),
  idempotencyKey: Name.nullish(),
  correlationId: Name.nullish(),
  taskId: Name.nullish(),
  whenFull: z.enum(['queue', 'refuse']).nullish(),
});

export type LaunchRequest = z.output<typeof LaunchRequestSchema>;

const PROBLEMS_SHOWN = 5;

/** Parses input, or throws an error that names each wrong field. */
export function parseWith<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  what: { subject: string; remedy: string },
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, PROBLEMS_SHOWN)
    .map(({ path, message }) => (path.length ? `${z.core.toDotPath(path)}: ${message}` : message));
  throw new MillraceError('HTTP_MESSAGE_NOT_READABLE', {
    kind: 'invalid',
    message: `${what.subject} is not valid. ${problems.join('; ')}.`,
    remedy: what.remedy,
  });
}

export function parseLaunchRequest(input: unknown, subject = 'The launch request'): LaunchRequest {
  return parseWith(LaunchRequestSchema, input, {
    subject,
    remedy: `Send an object such as {"name":"my-task"}. Its fields are ${Object.keys(LaunchRequestSchema.shape).join(', ')}.`,
  });
}
