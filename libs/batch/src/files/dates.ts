import { invalid } from '../errors.js';
import { digitsAt } from './digits.js';

/** Gives the ISO spelling, or undefined if the text is not a date. */
export type DateParser = (text: string) => string | undefined;

const MOST_REMEMBERED = 50_000;
const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const LONGEST_DATE = 100;
const TIME =
  /[T ]+(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?(?: ?([AP]M))?(?: ?(Z|UTC|[+-]\d\d(?::?\d\d)?))?$/i;
const ISO_TIMESTAMP = /^.{10}[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)?$/;

export function isIsoDate(text: string): boolean {
  if (text.length !== 10 || text[4] !== '-' || text[7] !== '-') return false;
  const year = digitsAt(text, 0, 4);
  const month = digitsAt(text, 5, 7);
  const day = digitsAt(text, 8, 10);
  if (!(year >= 0 && day >= 1)) return false;
  // Date.parse takes February 29 for March 1, which the way back reveals.
  if (month === 2 && day === 29) return new Date(text).getUTCDate() === 29;
  return day <= (DAYS_IN_MONTH[month - 1] ?? 0);
}

/** Without a format only dates that begin with their year are read: no other order is certain. */
export async function dateParser(format: string | undefined): Promise<DateParser> {
  const parseFormatted = format === undefined ? undefined : await formattedDateParser(format);
  const parse: DateParser = (text) => {
    const [, year, month = '', day = ''] = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/.exec(text) ?? [];
    const iso = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
    return parseFormatted?.(text) ?? (isIsoDate(iso) ? iso : undefined);
  };
  // A file has few distinct dates, and parsing one costs as much as a whole row.
  const known = new Map<string, string>();
  return (text) => {
    if (!parseFormatted && isIsoDate(text)) return text;
    let date = known.get(text);
    if (date !== undefined || text.length > LONGEST_DATE) return date;
    if (known.size === MOST_REMEMBERED) known.clear();
    date = parse(text);
    // A slice would keep its whole block of the file alive, so the key is a copy.
    if (date !== undefined) known.set(structuredClone(text), date);
    return date;
  };
}

async function formattedDateParser(format: string): Promise<DateParser> {
  const [{ parse }, { lightFormat }] = await Promise.all([
    import('date-fns/parse'),
    import('date-fns/lightFormat'),
  ]);
  // People write DD/MM/YYYY and dd/mm/yyyy; in a date those letters can mean nothing else.
  const pattern = format
    .replace(/('T'|[T ])[Hh].*$/, '')
    .replace(/'[^']*'|[DYm]/g, (part) => ({ D: 'd', Y: 'y', m: 'M' })[part] ?? part);
  const letters = new Set(pattern.replace(/'[^']*'|[^A-Za-z]|E/g, ''));
  if ([...letters].sort().join('') !== 'Mdy') {
    const message = `"${format}" is not a date format.`;
    throw invalid('INVALID_JOB', message, 'Use d, M and y, as in dd/MM/yyyy or MMM d, yyyy.');
  }
  const today = new Date();
  return (text) => {
    const date = parse(text, pattern, today);
    // "yyyy" also takes 24, for the year 24.
    return date.getFullYear() >= 1000 ? lightFormat(date, 'yyyy-MM-dd') : undefined;
  };
}

/** A date and an optional time of day. The offset, or the lack of one, is kept. */
export function timestampParser(parseDate: DateParser): DateParser {
  return (text) => {
    if (text.length > LONGEST_DATE) return undefined;
    if (ISO_TIMESTAMP.test(text)) {
      const date = parseDate(text.slice(0, 10));
      return date && `${date}T${text.slice(11)}`;
    }
    const time = TIME.exec(text);
    const [, hour = '0', minute = '00', second = '00', fraction = '', half, zone = ''] = time ?? [];
    const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
    if (Number(hour) > (half ? 12 : 23) || minute > '59' || second > '59') return undefined;
    const date = parseDate(text.slice(0, time?.index).replace(/,$/, ''));
    const offset = /^[+-]/.test(zone)
      ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}`
      : zone && 'Z';
    const clock = `${String(hours).padStart(2, '0')}:${minute}:${second}${fraction.replace(',', '.')}`;
    return date && `${date}T${clock}${offset}`;
  };
}
