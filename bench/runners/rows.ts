// The rows that several suites share.
import {
  type Bench,
  type Contender,
  median,
  percentile,
  perSecond,
  sampleMs,
  WIDTH,
} from '../bench.js';
import { floor } from './floor.js';
import { type Peer, type Runner, turnOf } from './runner.js';

export const TASKS = 2000;
const SAMPLES = 100;

type PeerRunner = (Peer & Runner) | undefined;

export async function compareLatency(
  bench: Bench,
  work: string,
  ours: () => Promise<unknown>,
  peers: PeerRunner[],
): Promise<void> {
  const samples = bench.sized(SAMPLES);
  const row = await bench.inTurn(
    () => sampleMs(ours, samples),
    floor({ samples }, (times) => times),
    ...peers.map((peer) => turnOf(peer, ({ one }) => sampleMs(one, samples))),
  );
  row(`${work}, median`, 'ms', median);
  row(`${work}, p99`, 'ms', (times) => percentile(times, 0.99));
}

/** Each peer comes with its number of tasks, as a slow one would take minutes over them all. */
export function compareRate(
  bench: Bench,
  how: string,
  ours: (count: number) => Promise<unknown>,
  method: 'singly' | 'inBulk',
  peers: [PeerRunner, number][],
): Promise<void> {
  const count = bench.sized(TASKS);
  const turn = ([peer, tasks]: [PeerRunner, number]): Contender | undefined => {
    const own = bench.sized(tasks);
    const note = [peer?.note, own !== count && `${own} tasks`].filter(Boolean).join(', ');
    return turnOf(peer, (runner) => perSecond(own, () => runner[method](own)), note);
  };
  return bench.compare(
    `${count.toLocaleString('en')} tasks, ${WIDTH} at once, ${how}`,
    'tasks/s',
    () => perSecond(count, () => ours(count)),
    floor({ count, width: WIDTH }, ([ms = NaN]) => (1000 * count) / ms),
    ...peers.map(turn),
  );
}
