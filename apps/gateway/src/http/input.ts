import { MillraceError, type PageRequest } from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { createParamDecorator, type ExecutionContext, SetMetadata } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';

const LARGEST_PAGE = 2000;

/** As in SCDF, a parameter may come in the path, the query or the body, and an empty one is absent. */
export function parametersOf({ params, query, body }: FastifyRequest): Record<string, unknown> {
  const fields = body && typeof body === 'object' && !Array.isArray(body) ? body : {};
  const sent = [fields, query, params].flatMap((source) => Object.entries(source ?? {}));
  return Object.fromEntries(sent.filter(([, value]) => value !== null && value !== ''));
}

export function parseParameters<Schema extends z.ZodType>(
  schema: Schema,
  parameters: Record<string, unknown>,
): z.output<Schema> {
  const result = schema.safeParse(parameters);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const name = String(issue?.path[0] ?? '');
  const isMissing = issue?.path.length === 1 && parameters[name] === undefined;
  throw new MillraceError(
    isMissing ? 'MISSING_SERVLET_REQUEST_PARAMETER' : 'METHOD_ARGUMENT_TYPE_MISMATCH',
    {
      kind: 'invalid',
      message: isMissing
        ? `Required request parameter '${name}' is not present`
        : describeIssue(name, issue),
      remedy: isMissing ? 'Send it in the query or in the body.' : undefined,
    },
  );
}

function describeIssue(name: string, issue: z.core.$ZodIssue | undefined): string {
  if (issue?.code === 'invalid_value') {
    return `The parameter '${name}' must contain one of the following values: '${issue.values.join(', ')}'.`;
  }
  return `${name ? `The parameter '${name}'` : 'The request'} is not valid: ${issue?.message}.`;
}

const parsedParameters = createParamDecorator(
  ({ parsedBy }: { parsedBy: z.ZodType }, context: ExecutionContext) =>
    parseParameters(parsedBy, parametersOf(context.switchToHttp().getRequest())),
);

/** Injects the request's parameters, parsed by a schema. */
export function Input(schema: z.ZodType): ParameterDecorator {
  // Nest would take a bare schema, which has a `transform` method, for a pipe.
  return parsedParameters({ parsedBy: schema });
}

export const Flag = z.union([z.boolean(), z.stringbool()], 'expected true or false');

/** A plain message would also replace those of the bounds, which name the limit. */
const numberOf = (what: string): z.ZodCoercedNumber =>
  z.coerce.number({
    error: ({ code }) => (code === 'invalid_type' ? `expected ${what}` : undefined),
  });

export const Id = numberOf('a whole number')
  .int('expected a whole number')
  .min(0, 'expected 0 or more');

export const Seconds = numberOf('seconds');

/** A time without an offset is UTC. */
export const Time = z.string().transform((text, context) => {
  const [, day, time = '00:00', offset = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.,]+) ?(Z|[-+ ]\d\d:?\d\d)?)?$/.exec(text) ?? [];
  // An unescaped "+" in a query arrives as a space.
  const iso = `${day}T${time.replace(',', '.')}${offset.replace(' ', '+').replace(/(\d\d):?(\d\d)/, '$1:$2')}`;
  if (z.iso.date().safeParse(day).success && !Number.isNaN(Date.parse(iso))) return new Date(iso);
  context.addIssue('expected an ISO 8601 time, such as 2027-01-31T02:30:00Z');
  return z.NEVER;
});

/** Comma separated, or a repeated parameter. SCDF's client encodes the commas twice. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  const split = (value: unknown): unknown =>
    typeof value === 'string' ? value.split(/,|%2C/i).map((part) => part.trim()) : value;
  return z.preprocess((value) => [value].flat().flatMap(split), z.array(item));
}

export const paging = {
  page: Id.max(2 ** 31).default(0),
  size: Id.default(20).transform((size) => Math.min(size || 20, LARGEST_PAGE)),
  sort: z
    .preprocess((value) => [value ?? []].flat(), z.array(Text))
    .optional()
    .transform((terms = []) => terms.flatMap(sortTerms)),
};

function sortTerms(text: string): PageRequest['sort'] {
  const words = text.split(',').map((word) => word.trim());
  const descending = /^desc$/i.test(words.at(-1) ?? '');
  return words
    .filter((word) => !/^(asc|desc|)$/i.test(word))
    .map((field) => ({ field, descending }));
}

/** Seconds to hold a request open. A longer wait is cut short, and its client asks again. */
export const Wait = Seconds.min(0)
  .default(0)
  .transform((seconds) => Math.min(seconds, 3600));

export const ACCEPTED = 'millrace:accepted';

/** Names, for the API's description, the schemas of a handler that parses its request without `Input`. */
export function Accepts(schemas: { json?: z.ZodType; parameters?: z.ZodType }): MethodDecorator {
  return SetMetadata(ACCEPTED, schemas);
}
