import { ALL_TIME, MillraceError, type Span } from '@millrace/contracts';

const TIME =
  /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:T(\d\d)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)?(?:Z|([-+])([01]\d)(?::?([0-5]\d))?)?)?)?)?$/i;
const PERIOD =
  /^P(?!$)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?!$)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$/i;

/** The offset is kept, because it decides which month a period starts in. */
interface Moment {
  wallClock: Date;
  offsetMs: number;
}

/** Reads ISO 8601's `start/end`, `start/period` or `period/end`. A time without an offset is UTC. */
export function parseInterval(text: string): Span {
  const [first = '', second = '', ...more] = text.split('/').map((part) => part.trim());
  const [from, to] = [moment(first), moment(second)];
  const start = instant(from ?? shifted(to, first, -1));
  const end = instant(to ?? shifted(from, second, 1));
  if (more.length > 0 || !(start > ALL_TIME.start && end < ALL_TIME.end))
    throw invalid(`"${text}" is not an ISO 8601 interval.`);
  if (start >= end) throw invalid(`The interval "${text}" is empty: it must end after it starts.`);
  return { start, end };
}

function moment(text: string): Moment | undefined {
  const match = TIME.exec(text);
  if (!match) return undefined;
  const [, year, month = '01', day = '01', hour = '00', minute = '00', second = '00'] = match;
  const [fraction = '0', sign, offsetHours = 0, offsetMinutes = 0] = match.slice(7);
  const date = `${year}-${month}-${day}`;
  const wallClock = new Date(`${date}T${hour}:${minute}:${second}.${fraction}Z`);
  // Date takes 30 February for a day in March.
  if (new Date(date).getUTCDate() !== Number(day)) return undefined;
  const minutes = Number(offsetHours) * 60 + Number(offsetMinutes);
  return { wallClock, offsetMs: (sign === '-' ? -minutes : minutes) * 60_000 };
}

function shifted(from: Moment | undefined, period: string, sign: 1 | -1): Moment | undefined {
  const amounts = PERIOD.exec(period)?.map((amount = '0') => sign * Number(amount));
  if (!from || !amounts) return undefined;
  const [, years = 0, months = 0, weeks = 0, days = 0, hours = 0, minutes = 0, seconds = 0] =
    amounts;
  const at = new Date(from.wallClock);
  at.setUTCMonth(at.getUTCMonth() + years * 12 + months);
  // A month after 31 January is the last day of February.
  if (at.getUTCDate() !== from.wallClock.getUTCDate()) at.setUTCDate(0);
  const fixedMs = ((((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
  return { ...from, wallClock: new Date(at.getTime() + Math.round(fixedMs)) };
}

function instant(at: Moment | undefined): number {
  return at ? at.wallClock.getTime() - at.offsetMs : NaN;
}

function invalid(message: string): MillraceError {
  return new MillraceError('INVALID_INTERVAL', {
    kind: 'invalid',
    message,
    remedy:
      'Write it as 2027-01-01/2027-02-01, 2027-01-01T06:00Z/PT6H or P1D/2027-01-02. The end is not included.',
  });
}
