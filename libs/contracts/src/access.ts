/** SCDF's roles. None implies another. */
export const ROLES = [
  'VIEW',
  'CREATE',
  'MODIFY',
  'DEPLOY',
  'DESTROY',
  'SCHEDULE',
  'MANAGE',
] as const;
export type Role = (typeof ROLES)[number];

export interface Grant {
  roles: readonly Role[];
  /** The names of the tasks that it covers, where `*` stands for any text. Null covers everything. */
  tasks: string[] | null;
}

export interface TokenResource extends Grant {
  name: string;
  createdBy: string | null;
  createdOn: string;
  expiresOn: string | null;
}

export interface TokenRequest {
  name: string;
  roles: Role[];
  tasks?: string[];
  /** A duration such as `30d`, or `never`. Default: 90 days. */
  expiresIn?: string;
}

export function coversTask({ tasks }: Grant, name: string): boolean {
  return tasks === null || tasks.some((pattern) => matchesPattern(pattern, name));
}

/** `*` stands for any text. Each part is looked for once, so no pattern takes long. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return name === first;
  let at = name.startsWith(first) ? first.length : Infinity;
  for (const part of middle) {
    const found = name.indexOf(part, at);
    at = found < 0 || at === Infinity ? Infinity : found + part.length;
  }
  return at <= name.length - last.length && name.endsWith(last);
}
