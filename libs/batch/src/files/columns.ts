import { invalid } from '../errors.js';
import { blankRow } from '../values.js';
import { dateParser, timestampParser } from './dates.js';
import { digitsAt } from './digits.js';

interface ValueTypes {
  text: string;
  integer: number;
  /** A whole number of any length, kept as text. */
  bigint: string;
  number: number;
  /** A number kept as text, so that no digit is lost. */
  decimal: string;
  boolean: boolean;
  /** `2024-01-31`. */
  date: string;
  /** `2024-01-31T10:00:00`, with an offset if the file gave one. */
  timestamp: string;
}

type BaseType = keyof ValueTypes;

/** With `?`, an empty field is null. Without, it is an error, or for text an empty string. */
export type ColumnType = BaseType | `${BaseType}?`;

export type ColumnValue<Type> = Type extends `${infer Base extends BaseType}?`
  ? ValueTypes[Base] | null
  : ValueTypes[Type & BaseType];

export type Row<Columns extends Record<string, ColumnType>> = {
  -readonly [Name in keyof Columns]: ColumnValue<Columns[Name]>;
};

export interface ValueFormats {
  /** The decimal mark. Once it is named, numbers may also have thousands separators. */
  decimal?: '.' | ',' | undefined;
  /** The spelling of dates, such as `dd/MM/yyyy`. Without it they must begin with the year. */
  dateFormat?: string | undefined;
  /** A word that stands for no value in a column with `?`, such as `NULL`. */
  nullValue?: string | undefined;
}

export interface Column {
  name: string;
  type: ColumnType;
  /** Its place among a record's fields. */
  index: number;
}

/** Undefined if the text is not of the type. */
type Parser = (text: string) => unknown;

const PLAIN_NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', 'off', '0'].map((word) => [word, false] as const),
]);

// Accountants write (1.5), SAP writes 1.5-, and some locales have a minus sign of their own.
const OTHER_NEGATIVE = /^(?:\((\d.*)\)|(\d.*)-|−(.*))$/;
const USUAL_NULL = /^(null|\\N|#?n\/?a|nan|none|-)$/i;

type NumberParser = (text: string) => string | undefined;

function withNegatives(parse: NumberParser): NumberParser {
  return (text) => parse(text) ?? parse(text.replace(OTHER_NEGATIVE, '-$1$2$3'));
}

function decimalParser(mark: ValueFormats['decimal']): NumberParser {
  const plain = (text: string): string | undefined => (PLAIN_NUMBER.test(text) ? text : undefined);
  if (mark === undefined) return plain;
  if (mark !== '.' && mark !== ',') {
    throw invalid('INVALID_JOB', `The decimal mark must be "." or ",", not "${mark as string}".`);
  }
  const separator = `[${mark === ',' ? '.' : ','}'’\\s]`;
  const grouped = new RegExp(`^[+-]?[1-9]\\d{0,2}(?:${separator}\\d{3})+(?:[${mark}]\\d+)?$`);
  const separators = new RegExp(separator, 'g');
  return (text) => {
    const digits = grouped.test(text) ? text.replace(separators, '') : text;
    if (mark === '.') return plain(digits);
    return digits.includes('.') ? undefined : plain(digits.replace(',', '.'));
  };
}

async function parsers({ decimal, dateFormat }: ValueFormats): Promise<Record<BaseType, Parser>> {
  const parseDecimal = withNegatives(decimalParser(decimal));
  const parseDate = await dateParser(dateFormat);
  const parseTimestamp = timestampParser(parseDate);
  return {
    text: (text) => text,
    decimal: parseDecimal,
    number(text) {
      const value = Number(parseDecimal(text));
      return Number.isFinite(value) ? value : undefined;
    },
    integer(text) {
      const plain = text.length > 0 && text.length <= 15 ? digitsAt(text, 0, text.length) : NaN;
      if (plain >= 0) return plain;
      const digits = parseDecimal(text);
      const value = Number(digits);
      // Spreadsheets write 1.0 for 1, but 1.000 may well be a thousand.
      return Number.isSafeInteger(value) && !/\.\d{3}/.test(digits ?? '') ? value : undefined;
    },
    bigint: (text) => /^([+-]?\d+)(\.0{0,2})?$/.exec(parseDecimal(text) ?? '')?.[1],
    boolean: (text) => BOOLEANS.get(text) ?? BOOLEANS.get(text.toLowerCase()),
    // Spreadsheets write a date as its midnight.
    date: (text) => parseDate(text) ?? /^(.{10})T00:00:00$/.exec(parseTimestamp(text) ?? '')?.[1],
    timestamp: parseTimestamp,
  };
}

function problemWith(name: string, type: BaseType, text: string, formats: ValueFormats): string {
  if (text === '') return `column "${name}" is empty.`;
  const found = `column "${name}" has "${text.slice(0, 100)}", which is not`;
  if (USUAL_NULL.test(text) && text !== formats.nullValue)
    return `${found} of the type ${type}. If it stands for no value, name it with the option nullValue (--null-value).`;
  if (type === 'boolean') return `${found} true or false.`;
  if (type === 'date' || type === 'timestamp') {
    const expected = `${found} a ${type} spelled ${formats.dateFormat ?? 'yyyy-MM-dd'}.`;
    return `${expected} Name the file's spelling with the option dateFormat (--date-format), such as dd/MM/yyyy or MM/dd/yyyy.`;
  }
  const whole = type === 'integer' ? 'a whole number of up to 15 digits' : 'a whole number';
  const expected = `${found} ${type === 'integer' || type === 'bigint' ? whole : 'a number'}.`;
  if (/\dE\+\d+$/.test(text))
    return `${expected} A spreadsheet may have rounded it: export the column as text.`;
  if (!/\d[,.'’\s]\d/.test(text)) return expected;
  return `${expected} For decimal commas or thousands separators, name the decimal mark with the option decimal (--decimal): "," or ".".`;
}

/** Turns a record's fields into a row, or into the problem with it. */
export type RowMaker = (fields: string[]) => Record<string, unknown> | string;

export async function rowMaker(columns: Column[], formats: ValueFormats): Promise<RowMaker> {
  const byType = await parsers(formats);
  const plan = columns.map(({ name, index, type }) => {
    const base = type.replace(/\?$/, '') as BaseType;
    if (!Object.hasOwn(byType, base)) {
      const remedy = `Use one of ${Object.keys(byType).join(', ')}.`;
      throw invalid('INVALID_JOB', `Column "${name}" has the unknown type "${type}".`, remedy);
    }
    return { name, index, base, optional: base !== type, parse: byType[base] };
  });
  const { nullValue = '' } = formats;
  const blank = blankRow(columns.map(({ name }) => name));
  return (fields) => {
    const row: Record<string, unknown> = { ...blank };
    for (const { name, index, base, optional, parse } of plan) {
      const field = fields[index] ?? '';
      const text = base === 'text' ? field : field.trim();
      if (optional && (text === '' || text === nullValue)) continue;
      const value = parse(text);
      if (value === undefined) return problemWith(name, base, text, formats);
      row[name] = value;
    }
    return row;
  };
}
