// JSON whose whole numbers keep every digit: one that a JavaScript number would round is a bigint.

/** The language has these, and TypeScript's library does not describe them yet. */
const json = JSON as unknown as {
  parse(
    text: string,
    revive?: (key: string, value: unknown, context: { source?: string }) => unknown,
  ): unknown;
  rawJSON(text: string): unknown;
};

const MAY_HOLD_LARGE_NUMBER = /[^\d."]\d{16}|^\d{16}/;
// The time to convert grows faster than the number of digits.
const LARGE_NUMBER = /^-?\d{16,400}$/;

export function wholeNumber(digits: string): number | bigint {
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
}

export function parseExactJson(text: string): unknown {
  if (!MAY_HOLD_LARGE_NUMBER.test(text)) return json.parse(text);
  return json.parse(text, (_, value, { source = '' }) =>
    LARGE_NUMBER.test(source) ? wholeNumber(source) : value,
  );
}

export function stringifyExactJson(value: unknown): string {
  try {
    // Several times faster than with a replacer, and it throws if there is a bigint.
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (_, each: unknown) =>
      typeof each === 'bigint' ? json.rawJSON(String(each)) : each,
    );
  }
}
