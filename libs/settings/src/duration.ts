import parse from 'parse-duration';

const NUMBER = String.raw`\d+(?:\.\d+)?`;
const UNIT = 'ms|s|sec|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?';

const SECONDS = new RegExp(`^${NUMBER}$`);
const WITH_UNITS = new RegExp(`^(?:${NUMBER} ?(?:${UNIT}) ?)+$`, 'i');
// Years and months are left out, as in Java: they have no fixed length.
const ISO = new RegExp(
  `^P(?!$)(?:${NUMBER}D)?(?:T(?!$)(?:${NUMBER}H)?(?:${NUMBER}M)?(?:${NUMBER}S)?)?$`,
  'i',
);

/** Milliseconds in `500ms`, `1h30m`, `PT5M` or a bare number of seconds; null for anything else. */
export function parseDuration(text: string): number | null {
  // The library skips what it cannot read, so it is given only text that is known to be whole.
  const spelled = spellWithUnits(text.trim());
  if (spelled === null) return null;
  const milliseconds = Math.round(parse(spelled) ?? NaN);
  return Number.isSafeInteger(milliseconds) ? milliseconds : null;
}

function spellWithUnits(text: string): string | null {
  if (SECONDS.test(text)) return `${text}s`;
  if (ISO.test(text)) return text.replace(/[PT]/gi, '');
  return WITH_UNITS.test(text) ? text : null;
}
