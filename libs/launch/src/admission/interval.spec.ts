import { intervalText } from '@millrace/contracts';
import * as fc from 'fast-check';
import { parseInterval } from './interval.js';

describe('an interval', () => {
  it.each([
    ['2027/2028', '2027-01-01T00:00:00Z/2028-01-01T00:00:00Z'],
    [' 2027-01-31 / p1m ', '2027-01-31T00:00:00Z/2027-02-28T00:00:00Z'],
    ['P1M/2027-03-01T00:00+01:00', '2027-01-31T23:00:00Z/2027-02-28T23:00:00Z'],
    ['2027-01-01T06-0530/PT1H0.5S', '2027-01-01T11:30:00Z/2027-01-01T12:30:00.500Z'],
    ['2028-02-29T00:00:00,25Z/P1Y1W', '2028-02-29T00:00:00.250Z/2029-03-07T00:00:00.250Z'],
    ['2027-01-01/2027-01-01T24:00', '2027-01-01T00:00:00Z/2027-01-02T00:00:00Z'],
  ])('written %j is %s', (text, whole) => expect(intervalText(parseInterval(text))).toBe(whole));

  it.each([
    '2027-01-01',
    'P1D/P1D',
    '2027-02-30/P1D',
    '2027-13/P1D',
    '2027-01-01T25:00/P1D',
    '01/02/2027',
    '2027/2028/2029',
    '2027/P999999Y',
  ])('written %j is refused', (text) => expect(() => parseInterval(text)).toThrow('not an ISO'));

  it.each(['2027/2027', '2028/2027', '2027/P0D'])('written %j is empty', (text) =>
    expect(() => parseInterval(text)).toThrow('is empty'),
  );

  it('is read back as it is shown', async () => {
    const ms = fc.integer({ min: 1, max: 4e12 });
    await fc.assert(
      fc.property(ms, ms, (start, length) => {
        const span = { start, end: start + length };
        expect(parseInterval(intervalText(span))).toEqual(span);
      }),
      { seed: 8 },
    );
  });
});
