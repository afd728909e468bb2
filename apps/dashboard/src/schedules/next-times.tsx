import { Group } from '@mantine/core';
import type { ReactNode } from 'react';

/** As the clock reads in the schedule's zone, which is how the server writes them. */
export function NextTimes({ times }: { times: string[] }): ReactNode {
  return (
    <Group gap="2px 20px" component="ul" p={0} m={0} aria-label="Next firings">
      {times.map((time) => (
        <li key={time} style={{ listStyle: 'none' }}>
          <time dateTime={time}>{time.replace(/T([\d:]+)(\.\d+)?/, ' $1 ')}</time>
        </li>
      ))}
    </Group>
  );
}
