import { describeError, MillraceError } from '@millrace/contracts';
import { parseAppUri } from './app-uri.js';
import { HttpClient } from './downloads/http-client.js';
import { MIB, readText, readTextFile } from './read-text.js';
import { redactUri } from './redact.js';

const MAX_BYTES = 4 * MIB;

const http = new HttpClient({ connectTimeout: 10_000, requestTimeout: 60_000 });

/** The text of an import file at a `file:` or `http(s):` URI. */
export async function readImportSource(uri: string): Promise<string> {
  try {
    if (!/^\s*(file|https?):/i.test(uri)) throw new Error('its scheme is not known');
    const source = parseAppUri(uri);
    if (source.scheme === 'file') return await readTextFile(source.path, MAX_BYTES);
    return await readText((await http.get(new URL(uri))).body, MAX_BYTES);
  } catch (error) {
    if (error instanceof MillraceError) throw error;
    throw new MillraceError('UNREADABLE_IMPORT_FILE', {
      kind: 'invalid',
      message: `Cannot read ${redactUri(uri)}: ${describeError(error)}.`,
      remedy: 'Give the file:, http: or https: URI of a properties file that is saved as UTF-8.',
    });
  }
}
