import * as z from 'zod';
import { taskLimits } from '../task/definition.js';
import { invalidGraph } from './task-graph.js';

// Room for every app, a SYNC node beside each, and references.
const MAX_NODES = 3 * taskLimits.apps;
const MAX_LINKS = 10 * taskLimits.apps;

const scalar = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String);

// Names are printed without quotes, so anything else could change the definition's structure.
const identifier = z
  .string()
  .regex(/^[\w$][\w$-]*$/, 'may hold only ASCII letters, digits, "_", "$" and, after one, "-"');
const argumentName = z
  .string()
  .refine(
    (name) => name.split('.').every((part) => identifier.safeParse(part).success),
    "an argument's name must be identifiers joined by dots",
  );
const label = z.preprocess((value) => (value === '' ? null : value), identifier.nullish());

// As a map, because a record would drop the key `__proto__`.
const properties = z.preprocess(
  (value) => (isObject(value) ? new Map(Object.entries(value)) : value),
  z.map(argumentName, scalar, 'must be an object'),
);

const node = z.object({
  id: scalar,
  name: identifier,
  properties: properties.nullish(),
  metadata: z.object({ label, splitLabel: label }).partial().nullish(),
});

const link = z.object({
  from: scalar,
  to: scalar,
  properties: z.object({ transitionName: scalar.nullish() }).nullish(),
});

/** The length is checked first, so that an oversized list is refused without being read. */
function listOf<T extends z.ZodType>(item: T, max: number): z.ZodType<z.output<T>[]> {
  return z
    .array(z.unknown())
    .max(max)
    .pipe(z.array(item) as z.ZodType<z.output<T>[], unknown[]>);
}

const graph = z.object({ nodes: listOf(node, MAX_NODES), links: listOf(link, MAX_LINKS) });

export type CheckedGraph = z.output<typeof graph>;

export function checkGraph(input: unknown): CheckedGraph {
  const checked = graph.safeParse(input);
  if (checked.success) return checked.data;
  const faults = checked.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${['graph', ...path].map(String).join('.')}: ${message}`);
  throw invalidGraph(
    `The graph is malformed. ${faults.join('; ')}.`,
    'Send {"nodes": [{"id", "name"}, ...], "links": [{"from", "to"}, ...]}.',
  );
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
