import { CronExpressionParser } from 'cron-parser';
import * as fc from 'fast-check';
import { occurrencesToBackfill } from './backfill-range.js';
import { dueOccurrences } from './due.js';
import { Timetable } from './timetable.js';

const of = (expression, timeZone = 'UTC') => Timetable.of({ expression, timeZone });
const next = async (expression, after, count, timeZone?) =>
  (await of(expression, timeZone)).preview(new Date(after), count);

describe('at a clock change', () => {
  it.each([
    ['2027-03-27T12:00Z', ['2027-03-28T03:30:00+02:00', '2027-03-29T02:30:00+02:00']],
    ['2027-03-28T01:10Z', ['2027-03-28T03:30:00+02:00', '2027-03-29T02:30:00+02:00']],
    ['2027-10-30T12:00Z', ['2027-10-31T02:30:00+02:00', '2027-11-01T02:30:00+01:00']],
    ['2027-10-31T01:10Z', ['2027-11-01T02:30:00+01:00', '2027-11-02T02:30:00+01:00']],
  ])('02:30 in Berlin fires once that day, asked at %s', async (after, expected) => {
    expect(await next('30 2 * * *', after, 2, 'Europe/Berlin')).toEqual(expected);
  });

  it('an hourly schedule keeps to real hours', async () => {
    expect(await next('15 * * * *', '2027-10-31T00:00Z', 3, 'Europe/Berlin')).toEqual([
      '2027-10-31T02:15:00+02:00',
      '2027-10-31T02:15:00+01:00',
      '2027-10-31T03:15:00+01:00',
    ]);
    expect(await next('15 * * * *', '2027-03-28T00:00Z', 3, 'Europe/Berlin')).toEqual([
      '2027-03-28T01:15:00+01:00',
      '2027-03-28T03:15:00+02:00',
      '2027-03-28T04:15:00+02:00',
    ]);
  });

  it('the answer does not depend on where the search starts, nor on its direction', async () => {
    const changes = fc.constantFrom(
      ['Europe/Berlin', '2027-03-28T01:00Z'],
      ['Europe/Berlin', '2027-10-31T01:00Z'],
      ['America/Santiago', '2024-09-08T04:00Z'],
      ['America/Santiago', '2024-04-07T03:00Z'],
      ['Australia/Lord_Howe', '2024-10-05T15:30Z'],
      ['Australia/Lord_Howe', '2024-04-06T15:00Z'],
    );
    const minutes = fc.constantFrom('0', '30', '*/20', '20,35');
    const hours = fc.constantFrom('*', '0', '2', '1-3', '23', '*/2');
    const shift = fc.integer({ min: -7_200_000, max: 7_200_000 });
    await fc.assert(
      fc.property(changes, minutes, hours, shift, async ([zone, at], minute, hour, ms) => {
        const timetable = await of(`${minute} ${hour} * * *`, zone);
        const time = new Date(Date.parse(at) + ms);
        const following = timetable.after(time);
        const preceding = timetable.before(following);
        expect(preceding <= time && time < following).toBe(true);
        expect(timetable.after(preceding)).toEqual(following);
      }),
      { seed: 7, numRuns: 300 },
    );
  });
});

it("agrees with the library's own reading of a zone that has no clock changes", async () => {
  const field = (...choices) => fc.constantFrom('*', ...choices);
  const expressions = fc
    .tuple(field('5', '*/7'), field('0', '9-17'), field('1', 'L'), field('2'), field('0', '1-5'))
    .map((fields) => fields.join(' '));
  const times = fc.date({ min: new Date('2020'), max: new Date('2040'), noInvalidDate: true });
  await fc.assert(
    fc.property(expressions, times, async (expression, currentDate) => {
      const tz = 'Asia/Kathmandu';
      expect((await of(expression, tz)).after(currentDate)).toEqual(
        CronExpressionParser.parse(expression, { tz, currentDate }).next().toDate(),
      );
    }),
    { seed: 7, numRuns: 100 },
  );
});

describe('an expression', () => {
  // 1 January 2027 is a Friday.
  it.each([
    ['0 12 * * 1', '2027-01-04T12:00:00Z'],
    ['0 12 * * 7', '2027-01-03T12:00:00Z'],
    ['15 0 12 * * 1', '2027-01-04T12:00:15Z'],
    ['0 0 12 ? * mon', '2027-01-04T12:00:00Z'],
    ['0 0 12 ? * 0', '2027-01-03T12:00:00Z'],
    ['0 0 12 ? * 1 *', '2027-01-03T12:00:00Z'],
    ['0 0 12 ? * 6#3 *', '2027-01-15T12:00:00Z'],
    ['0 0 12 ? * 6L *', '2027-01-29T12:00:00Z'],
    ['0 0 12 LW * ?', '2027-01-29T12:00:00Z'],
    ['*/1 * ? * *', '2027-01-01T00:01:00Z'],
    ['0 0 20 * MON', '2027-01-04T00:00:00Z'],
    ['0 0 29 2 *', '2028-02-29T00:00:00Z'],
    [' @Weekly ', '2027-01-03T00:00:00Z'],
  ])('%j first fires at %s', async (expression, expected) => {
    expect(await next(expression, '2027-01-01T00:00Z', 1)).toEqual([expected]);
  });

  it.each([
    ['0 0 12 ? * 2-6', /ambiguous, as it means MON-FRI in Quartz and TUE-SAT in Unix/],
    ['0 12 ? * 6#3', /FRI#3 in Quartz and SAT#3 in Unix/],
    ['0 0 12 1 * MON', /ambiguous/],
    ['0 0 12 ? * MON/2', /ambiguous/],
    ['0 0 30 2 *', /never fire/],
    ['0 0 31 2,4 *', /never fire/],
    ['61 * * * *', /61 expected range 0-59/],
    ['* * * *', /has 4 fields/],
    ['', /has 0 fields/],
    ['@reboot', /not a macro/],
    ['0 12 * * ? *', /"\?" stands only for/],
    ['H * * * *', /does not name a time/],
    ['0 0 12 15W * ?', /not supported/],
    ['0 0 12 * * ? 2030', /year 2030/],
  ])('%j is refused with its reason', async (expression, reason) => {
    await expect(of(expression)).rejects.toThrow(reason);
  });
});

describe('after downtime', () => {
  const hour = (number) => new Date(Date.UTC(2027, 0, 1, number));
  const due = async (catchUp, catchUpWindow, now) => {
    const { dropped, caughtUp, onTime, next } = dueOccurrences(
      await of('@hourly'),
      { catchUp, catchUpWindow },
      { first: hour(1), now, missedBefore: new Date(now.getTime() - 1000) },
    );
    const hours = (times) => times.map((time) => time.getUTCHours());
    expect(next).toEqual(hour(6));
    return [hours(Object.values(dropped ?? {})), hours(caughtUp), hours(onTime)];
  };
  const halfPastFive = new Date('2027-01-01T05:30Z');

  it.each([
    ['none', '24h', halfPastFive, [[1, 5], [], []]],
    ['latest', '24h', halfPastFive, [[1, 4], [5], []]],
    ['latest', '10m', halfPastFive, [[1, 5], [], []]],
    ['latest', '24h', hour(5), [[1, 4], [], [5]]],
    ['all', '24h', halfPastFive, [[], [1, 2, 3, 4, 5], []]],
    ['all', '2h', halfPastFive, [[1, 3], [4, 5], []]],
  ])('%s within %s at %s', async (catchUp, window, now, expected) => {
    expect(await due(catchUp, window, now)).toEqual(expected);
  });

  it.each([
    [1000, undefined],
    [1001, { first: hour(1), last: hour(1) }],
  ])('catches up on the newest 1,000 of %i', async (missed, expected) => {
    const now = new Date(hour(missed).getTime() + 60_000);
    const { dropped, caughtUp } = dueOccurrences(
      await of('@hourly'),
      { catchUp: 'all', catchUpWindow: '100d' },
      { first: hour(1), now, missedBefore: now },
    );
    expect([dropped, caughtUp.length, caughtUp.at(-1)]).toEqual([expected, 1000, hour(missed)]);
  });
});

describe('a backfill range', () => {
  const range = async (from, to) => {
    const timetable = await of('0 0,23 * * *', 'Asia/Tokyo');
    return occurrencesToBackfill(timetable, { from, to }, new Date('2027-01-10T00:00Z')).map(
      (time) => timetable.zone.format(time).slice(8, 13),
    );
  };

  it.each([
    ['2027-01-01', '2027-01-01', ['01T00', '01T23']],
    ['2027-01-01 23:00', '2027-01-02T00:00', ['01T23', '02T00']],
    ['2027-01-01T14:00Z', '2027-01-01T16:00:00+01:00', ['01T23', '02T00']],
    ['2027-01-10', '2030-01-01', ['10T00']],
  ])('from %s to %s includes both ends, and nothing yet to come', async (from, to, expected) => {
    expect(await range(from, to)).toEqual(expected);
  });

  it.each([
    ['2027-01-02', '2027-01-01', /no occurrence/],
    ['2026-02-30', '2027-01-01', /not a date/],
    ['01/02/2026', '2027-01-01', /not a date/],
    ['2000-01-01', '2027-01-01', /more than 10000/],
  ])('from %s to %s is refused', async (from, to, reason) => {
    await expect(range(from, to)).rejects.toThrow(reason);
  });
});
