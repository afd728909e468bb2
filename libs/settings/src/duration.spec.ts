import * as fc from 'fast-check';
import { parseDuration } from './index.js';

it.each([
  ['500ms', 500],
  [' 30S ', 30_000],
  ['1h30m', 5_400_000],
  ['1h 30m', 5_400_000],
  ['2 days', 172_800_000],
  ['PT5M', 300_000],
  ['P1DT0.5S', 86_400_500],
  ['1.5', 1500],
  ['0', 0],
])('reads %j as %d ms', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

it.each(['', 'soon', '-5s', '5x', '1h30', '1,5s', '1e3', 'P', 'PT', 'P1M', '5s!', '9'.repeat(30)])(
  'refuses %j',
  (text) => expect(parseDuration(text)).toBeNull(),
);

it('reads the short and the ISO form alike', async () => {
  const property = fc.property(fc.nat(999), fc.nat(999), fc.nat(999), (h, m, s) => {
    const expected = ((h * 60 + m) * 60 + s) * 1000;
    expect(parseDuration(`${h}h${m}m${s}s`)).toBe(expected);
    expect(parseDuration(`PT${h}H${m}M${s}S`)).toBe(expected);
  });
  await fc.assert(property, { seed: 1 });
});
