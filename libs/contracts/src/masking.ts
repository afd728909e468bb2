import { mapValues } from './records.js';

export const MASK = '******';

const SENSITIVE_KEY = /(username|password|secret|key|token|url|vcap_services)$|credentials/i;
const SENSITIVE_OPTION = /^--?[\w.-]*(password|secret|token|credentials)$/i;
// Two options of a composed task hold whole lists of pairs.
const LIST_OPTION = /composed[-_]?task[-_]?(arguments|properties)$/i;
const SENSITIVE_IN_LIST = /(username|password|secret|key|token|url)[=\s]|credentials/i;
const PASSWORD_IN_URL = /(:\/\/[^\s/:@]{0,256}:)[^\s/]{1,256}(?=@)|([?&;]password=)[^\s&;]+/gi;

/** Hides the value of a key that SCDF treats as sensitive, and a password inside any URL. */
export function maskValue(key: string, value: string): string {
  if (SENSITIVE_KEY.test(key) && value.trim()) return MASK;
  if (LIST_OPTION.test(key) && SENSITIVE_IN_LIST.test(value)) return MASK;
  return value.replace(PASSWORD_IN_URL, `$1$2${MASK}`);
}

export function maskProperties(properties: Record<string, string>): Record<string, string> {
  return mapValues(properties, (value, key) => maskValue(key, value));
}

export function maskArguments(args: string[]): string[] {
  return args.map((argument, index) => {
    if (SENSITIVE_OPTION.test(args[index - 1] ?? '') && !argument.startsWith('--')) return MASK;
    // An argument that is routed to a step has a second key: `app.load.1=--password=x`.
    const key = /^((--)?app\.[^.=]+\.\d+=)?([^=:]*=)?/.exec(argument)?.[0] ?? '';
    return key + maskValue(key.slice(0, -1), argument.slice(key.length));
  });
}
