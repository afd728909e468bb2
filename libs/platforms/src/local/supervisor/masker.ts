const mask = '******';

/** The ways in which programs commonly print a value, as one character for each byte. */
function formsOf(secret: string): string[] {
  // The round trip replaces lone surrogates, as the task's environment does.
  const text = Buffer.from(secret).toString();
  const json = JSON.stringify(text).slice(1, -1);
  const hex = (character: string): string => character.charCodeAt(0).toString(16);
  const url = encodeURIComponent(text);
  const strictUrl = url.replace(/[!'()*]/g, (character) => `%${hex(character).toUpperCase()}`);
  return [
    text,
    json,
    json.replace(/[\x7f-\uffff]/g, (character) => `\\u${hex(character).padStart(4, '0')}`),
    url,
    strictUrl,
    strictUrl.replaceAll('%20', '+'),
    new URLSearchParams({ v: text }).toString().slice('v='.length),
  ].map((form) => Buffer.from(form).toString('latin1'));
}

/** Replaces secret values in a stream of bytes, wherever the stream is cut into chunks. */
export class Masker {
  private readonly forms: string[];
  private held = '';
  /** How much of the held text is the end of a secret whose mask has already gone out. */
  private covered = 0;

  constructor(secrets: string[]) {
    const values = secrets.flatMap((secret) => [secret, secret.trim()]).filter(Boolean);
    this.forms = [...new Set(values.flatMap(formsOf))];
  }

  /** Returns what is safe to show, holding back only an end that could begin a secret. */
  push(bytes: Buffer): Buffer {
    if (this.forms.length === 0) return bytes;
    const text = this.held + bytes.toString('latin1');
    return this.release(text, this.undecidedFrom(text));
  }

  /** Returns what was held back. The masker is then ready for another stream. */
  end(): Buffer {
    return this.release(this.held, this.held.length);
  }

  whole(text: string): string {
    return Buffer.concat([this.push(Buffer.from(text)), this.end()]).toString();
  }

  private undecidedFrom(text: string): number {
    let earliest = text.length;
    for (const form of this.forms) {
      for (let at = Math.max(0, text.length - form.length + 1); at < earliest; at++) {
        if (text[at] === form[0] && form.startsWith(text.slice(at))) earliest = at;
      }
    }
    return earliest;
  }

  private release(text: string, upTo: number): Buffer {
    const matches: [start: number, end: number][] = [];
    for (const form of this.forms) {
      for (let at = text.indexOf(form); at >= 0 && at < upTo; at = text.indexOf(form, at + 1)) {
        matches.push([at, at + form.length]);
      }
    }
    let shown = '';
    let cursor = this.covered;
    for (const [start, end] of matches.sort(([a], [b]) => a - b)) {
      // Secrets that overlap share one mask.
      if (start >= cursor) shown += text.slice(cursor, start) + mask;
      cursor = Math.max(cursor, end);
    }
    this.held = text.slice(upTo);
    this.covered = Math.max(0, cursor - upTo);
    return Buffer.from(shown + text.slice(cursor, upTo), 'latin1');
  }
}
