import type { Bench } from '../bench.js';
import { timeFiles } from './files.js';
import { timeRequests } from './requests.js';
import type { Timings } from './timings.js';

/** Work of a usual size and of ten times that, to find what grows faster than its input. */
export default async function growth(bench: Bench): Promise<void> {
  for (const time of [timeRequests, timeFiles]) {
    let works: string[] = [];
    const measure = async (factor: number): Promise<Timings['ms']> => {
      const { ms } = await time(bench, factor);
      works = [...ms.keys()];
      return ms;
    };
    const row = await bench.inTurn(() => measure(10), {
      name: 'a tenth of it',
      isFloor: true,
      measure: () => measure(1),
    });
    for (const work of works) row(work, 'ms', (ms) => ms.get(work) ?? NaN);
  }
}
