import { Anchor } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';

export function pathTo(...segments: (string | number)[]): string {
  return `/${segments.map(encodeURIComponent).join('/')}`;
}

export function To({ path, children }: { path: string; children: ReactNode }): ReactNode {
  return (
    <Anchor component={Link} to={path}>
      {children}
    </Anchor>
  );
}

export function ExecutionLink({ id }: { id: number | null | undefined }): ReactNode {
  return id != null && <To path={pathTo('executions', id)}>#{id}</To>;
}

/** A link to the page of something that has a name, such as a task. */
export function NameLink({ under, name }: { under: string; name: string }): ReactNode {
  return name && <To path={pathTo(under, name)}>{name}</To>;
}
