import { createHash } from 'node:crypto';
import type { Resources } from '@millrace/service';
import type { Settings } from '@millrace/settings';
import { type Execution, findExecutions } from '@millrace/store';

const TRACEPARENT = /^00-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})$/;

export interface Trace {
  traceId: string;
  sampled: boolean;
  /** The span of the caller, or of the parent execution. */
  parentSpanId: string | undefined;
  /** The execution's own span or, given a part's name, one within it. */
  spanId(part?: string): string;
  traceparent(part?: string): string;
}

/** What to add to a launch's variables, so that it joins the trace of whoever asked for it. */
export function callerTrace(
  { otlpEndpoint }: Settings,
  header: unknown,
): Record<string, string> | undefined {
  return otlpEndpoint && typeof header === 'string' && TRACEPARENT.test(header)
    ? { TRACEPARENT: header }
    : undefined;
}

/**
 * An execution's place in a trace. Ids follow from execution ids, so every process works out the
 * same ones, also after a restart, and nothing is stored but the caller's `traceparent`.
 */
export async function traceOf(
  { database, installation }: Resources,
  execution: Execution,
): Promise<Trace> {
  const idOf = (what: string, length: number): string =>
    createHash('sha256').update(`${installation.id} ${what}`).digest('hex').slice(0, length);
  let root = execution;
  // A program that Millrace did not start may name any parent, even itself.
  while (root.plan && root.parentId !== null) {
    const [parent] = await findExecutions(database.pool, [root.parentId]);
    if (!parent) break;
    root = parent;
  }
  const [, traceId = idOf(`trace ${root.id}`, 32), callerSpanId, flags = '01'] =
    TRACEPARENT.exec(root.plan?.env?.TRACEPARENT ?? '') ?? [];
  const spanId = (part = ''): string => idOf(`${execution.id} ${part}`, 16);
  return {
    traceId,
    sampled: (parseInt(flags, 16) & 1) === 1,
    parentSpanId: execution === root ? callerSpanId : idOf(`${execution.parentId} `, 16),
    spanId,
    traceparent: (part) => `00-${traceId}-${spanId(part)}-${flags}`,
  };
}

/** The variable that puts a task's own spans under its attempt. */
export async function taskTrace(
  resources: Resources,
  execution: Execution,
): Promise<Record<string, string>> {
  return {
    TRACEPARENT: (await traceOf(resources, execution)).traceparent(`attempt ${execution.attempt}`),
  };
}
