import type { ExecutionContext } from '@millrace/batch-store';

const JAVA_CLASS = /^java\.[\w.$]+$/;

/** The entries of a context that a jar stored as JSON. A serialized Java object shows as empty. */
export function jarContext(stored: string): ExecutionContext {
  try {
    const context: unknown = JSON.parse(stored, withoutTypeTags);
    return context?.constructor === Object ? (context as ExecutionContext) : {};
  } catch {
    return {};
  }
}

function withoutTypeTags(key: string, value: unknown): unknown {
  if (key === '@class') return undefined;
  const isTagged = Array.isArray(value) && value.length === 2 && JAVA_CLASS.test(String(value[0]));
  return isTagged ? value[1] : value;
}
