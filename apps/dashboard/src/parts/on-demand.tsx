import { Skeleton } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ComponentType, ReactNode } from 'react';

let lastKey = 0;

/**
 * A component whose code is loaded when it is first shown. React's own `lazy` would keep the
 * placeholder up for 300 ms, however soon the code arrives.
 */
export function onDemand<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
): ComponentType<Props> {
  const queryKey = ['code', ++lastKey];
  return function OnDemand(props: Props): ReactNode {
    const { data } = useQuery({
      queryKey,
      queryFn: load,
      staleTime: 'static',
      gcTime: Infinity,
      throwOnError: true,
    });
    return data ? <data.default {...props} /> : <Skeleton h={220} />;
  };
}
