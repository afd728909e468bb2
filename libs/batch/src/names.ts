/** Makes `First Name`, `first_name`, `first-name` and `firstName` the same. */
export function looseName(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]+/g, '');
}

/** The places in `names` that spell `wanted` exactly or, failing that, loosely. */
export function placesOf(wanted: string, names: readonly string[]): number[] {
  const where = (matches: (name: string) => boolean): number[] =>
    names.flatMap((name, place) => (matches(name) ? [place] : []));
  const exact = where((name) => name === wanted);
  return exact.length > 0 ? exact : where((name) => looseName(name) === looseName(wanted));
}
