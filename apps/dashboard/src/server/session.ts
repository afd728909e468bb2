import type { Role, SecurityInfo } from '@millrace/client';
import { createContext, use } from 'react';

export const Session = createContext<SecurityInfo | undefined>(undefined);

/** Only decides what is offered. The server checks each request itself. */
export function useMay(role: Role): boolean {
  const session = use(Session);
  return !!session && (!session.authenticationEnabled || session.roles.includes(`ROLE_${role}`));
}
