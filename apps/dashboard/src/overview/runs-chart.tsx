import { BarChart } from '@mantine/charts';
import type { RunCounts } from '@millrace/client';
import { format } from 'date-fns';
import type { ReactNode } from 'react';
import { Loaded } from '../parts/notes.js';
import { client } from '../server/client.js';
import { useData } from '../server/data.js';

const SERIES = [
  { name: 'completed', color: 'green.6' },
  { name: 'failed or lost', color: 'red.7' },
  { name: 'stopped', color: 'yellow.6' },
  { name: 'under way', color: 'blue.5' },
];

function bar({ from, counts }: RunCounts, pattern: string): Record<string, string | number> {
  const {
    completed = 0,
    failed = 0,
    lost = 0,
    stopped = 0,
    queued = 0,
    starting = 0,
    running = 0,
  } = counts;
  return {
    from: format(from, pattern),
    completed,
    'failed or lost': failed + lost,
    stopped,
    'under way': queued + starting + running,
  };
}

export default function RunsChart({ hours }: { hours: number }): ReactNode {
  // Counting a busy week is too much work to repeat at every change.
  const runs = useData(['runs', hours], () => client.dashboard.runsOverTime(hours), {
    pushed: false,
    everyMs: 15_000,
  });
  const pattern = hours > 24 ? 'EEE HH:mm' : 'HH:mm';
  return (
    <Loaded from={runs}>
      {(slices) => (
        <BarChart
          h={220}
          type="stacked"
          dataKey="from"
          data={slices.map((slice) => bar(slice, pattern))}
          series={SERIES}
          withLegend
          legendProps={{ verticalAlign: 'bottom' }}
          tickLine="none"
          xAxisProps={{ minTickGap: 30 }}
          yAxisProps={{ allowDecimals: false, width: 'auto' }}
          valueFormatter={(count) => count.toLocaleString()}
        />
      )}
    </Loaded>
  );
}
