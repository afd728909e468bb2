// Where the `pg` package differs from what people know of PostgreSQL's and Java's clients.

/** `numeric[]`, which pg rounds, and arrays of dates and times, which it shifts by the local zone. */
export const ARRAY_TYPES_READ_AS_TEXT = [1231, 1115, 1182, 1185, 1187];
export const TEXT_ARRAY_TYPE = 1009;

/**
 * Spells a URL so that pg reads its parameters as `psql` and the JDBC driver do. `options` are
 * added to the URL's own, which pg would otherwise use in their place.
 */
export function connectionStringOf(url: string, options = ''): string {
  const [address = '', ...query] = url.split('?');
  const parameters = new URLSearchParams(query.join('?'));

  // To pg it would be a file's name. To psql it means the usual authorities, and a full check.
  if (parameters.get('sslrootcert') === 'system') {
    parameters.delete('sslrootcert');
    parameters.set('sslmode', 'verify-full');
  }
  // To pg, "ssl=false" is true, and every mode but "disable" is "verify-full".
  if (parameters.get('ssl') === 'false') parameters.set('ssl', '0');
  if (parameters.get('sslmode') === 'allow') parameters.set('sslmode', 'disable');
  if (parameters.has('sslmode') && parameters.get('sslmode') !== 'no-verify')
    parameters.set('uselibpqcompat', 'true');

  const schemas = parameters.get('currentSchema')?.replace(/[\\\s]/g, '\\$&');
  const all = [parameters.get('options'), schemas && `-c search_path=${schemas}`, options];
  if (all.some(Boolean)) parameters.set('options', all.filter(Boolean).join(' '));

  // pg escapes a URL once more if it has a blank or a stray "%", and garbles what was escaped.
  const escaped = address.replace(/ |%(?![\da-f]{2})/gi, encodeURIComponent);
  return parameters.size > 0 ? `${escaped}?${parameters}` : escaped;
}
