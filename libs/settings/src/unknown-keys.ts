import type { MillraceError } from '@millrace/contracts';
import { diffChars } from 'diff';
import { badSetting, isNamed, relaxed, under, type Entry } from './entry.js';
import { namedSettings } from './table.js';

const SECTIONS = ['platforms', 'common-properties', 'common-stream-properties'];
const SPRING_SWITCHES = ['debug', 'trace'];
/** Letters added plus letters removed: a wrong letter, or two that are swapped, count as two. */
const MAX_TYPING_DISTANCE = 2;

/**
 * A file brought from SCDF may hold any of Spring's keys, and nearly all of those have several
 * parts. So an unknown key is a mistake when it has only one, or resembles one of Millrace's.
 */
export function refuseMisspeltKeys(file: Entry[]): void {
  const keys = namedSettings.map(({ key }) => key);
  const known = [...keys, ...SECTIONS];
  for (const entry of file) {
    if ([...keys, ...SPRING_SWITCHES].some((key) => isNamed(entry, key))) continue;
    if (SECTIONS.some((section) => under([entry], section).length > 0)) continue;
    const isLoneValue = entry.path.length === 1 && entry.value !== '';
    if (isLoneValue || closest(entry, known)) throw unknownKey(entry, known);
  }
}

export function unknownKey(entry: Entry, known: string[]): MillraceError {
  const meant = closest(entry, known);
  const remedy = meant ? `Write it as "${meant}".` : `Use one of: ${known.join(', ')}.`;
  return badSetting(entry, 'is not a setting', remedy);
}

function closest({ path: [first = ''] }: Entry, known: string[]): string | undefined {
  return known.find((key) =>
    diffChars(relaxed(first), relaxed(key), { maxEditLength: MAX_TYPING_DISTANCE }),
  );
}
