import { TypeTotals } from './type-totals.js';

const seriesOf = (totals, type) =>
  totals.incrementsFor({ type, state: 'failed', seconds: 2 }).map(([series]) => series);

it('gives 200 types series of their own, also after a restart, and counts the rest together', () => {
  const first = new TypeTotals([]);
  const stored = Array.from({ length: 200 }, (_, n) => seriesOf(first, `t${n}`)).flat();
  for (const totals of [first, new TypeTotals(stored)]) {
    expect(seriesOf(totals, 't200')[0]).toContain('{type="(other)",state="failed"}');
    expect(seriesOf(totals, 't199')[0]).toContain('{type="t199",state="failed"}');
  }
});
