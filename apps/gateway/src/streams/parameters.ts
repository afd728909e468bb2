import { parseWith, Properties, Text } from '@millrace/contracts/schemas';
import { z } from 'zod';

export const Named = z.object({ name: Text });
/** Without a name, every stream. */
export const Selected = z.object({ name: Text.optional() });

/** The deployment properties in a request's body, which is a JSON map or absent. */
export function propertiesIn(body: unknown, except: string[] = []): Record<string, string> {
  const all = parseWith(Properties, body ?? {}, {
    subject: 'The map of deployment properties',
    remedy: 'Send an object such as {"app.http.server.port":"9000"}.',
  });
  return Object.fromEntries(Object.entries(all).filter(([key]) => !except.includes(key)));
}
