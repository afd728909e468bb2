import type { ExecutionContext } from '../model.js';
import { readJavaStream } from './java-stream.js';
import { exactNumber, instant, toData } from './java-values.js';
import { Budget, MAX_CONTEXT_CHARACTERS, tooLong, UnreadableContext } from './limits.js';

/** The only key of a context that could not be read. Its value says why. */
export const UNREADABLE_CONTEXT = 'millrace.unreadable';

const JAVA_STREAM_IN_BASE64 = 'rO0AB';
const TYPE_TAG = /^(java\.(lang|util|math|sql|time|net)\.[\w.$]+|\[+(L[\w.$]+;|[A-Z]))$/;
const DATE_TAG = /^java\.(util\.Date|sql\.Timestamp)$/;
const EXACT_NUMBER = /(\["java\.(?:lang\.Long|math\.Big(?:Integer|Decimal))",)([-+.\dE]+)\]/g;

/** The stored text of a job's or step's context, of any generation, as plain data. */
export function readContext(text: string | null, generation: string): ExecutionContext {
  if (!text) return {};
  if (generation === 'native') return JSON.parse(text) as ExecutionContext;
  try {
    const data = parse(text, generation);
    if (typeof data === 'object' && data && !Array.isArray(data)) return data as ExecutionContext;
    throw new UnreadableContext('It is not a map.');
  } catch (error) {
    if (!(error instanceof UnreadableContext || error instanceof SyntaxError)) throw error;
    return { [UNREADABLE_CONTEXT]: `The context cannot be shown. ${error.message}` };
  }
}

// A jar chooses its own serializer, so the text decides and not the generation.
function parse(text: string, generation: string): unknown {
  if (text.length > MAX_CONTEXT_CHARACTERS) throw tooLong();
  if (text.startsWith(JAVA_STREAM_IN_BASE64))
    return toData(readJavaStream(Buffer.from(text, 'base64')));
  // Batch 4 stores each byte of its UTF-8 as a character.
  const json = generation === 'boot2' ? Buffer.from(text, 'latin1').toString() : text;
  return withoutTypeTags(JSON.parse(json.replace(EXACT_NUMBER, '$1"$2"]')), new Budget());
}

/** Jackson writes `["java.lang.Long", 5]` for a value, and `@class` into an object. */
function withoutTypeTags(value: unknown, budget: Budget): unknown {
  const convert = (inner: unknown): unknown => withoutTypeTags(inner, budget);
  return budget.nested(() => {
    if (typeof value !== 'object' || value === null) return value;
    if (!Array.isArray(value)) {
      const entries = Object.entries(value).filter(
        ([key, type]) => key !== '@class' || !isTypeTag(type),
      );
      return Object.fromEntries(entries.map(([key, inner]) => [key, convert(inner)]));
    }
    const [type, inner] = value as unknown[];
    if (value.length !== 2 || !isTypeTag(type)) return value.map(convert);
    if (DATE_TAG.test(type) && typeof inner === 'number') return instant(inner) ?? inner;
    const isLong = type === 'java.lang.Long' && typeof inner === 'string';
    return isLong && /^-?\d{1,19}$/.test(inner) ? exactNumber(BigInt(inner)) : convert(inner);
  });
}

function isTypeTag(value: unknown): value is string {
  return typeof value === 'string' && TYPE_TAG.test(value);
}
