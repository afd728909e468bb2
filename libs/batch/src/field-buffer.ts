const ASCII_END = 128;

/**
 * Collects a chunk's fields as UTF-8. Joining strings and then encoding them costs twice as much,
 * most of it in garbage collection, so plain ASCII is copied and checked here in one pass.
 */
export class FieldBuffer {
  private readonly special = new Uint8Array(ASCII_END);
  private bytes = Buffer.allocUnsafe(64 * 1024);
  private length = 0;

  /** `escape` sees only the fields that have one of the special characters, or any that is not ASCII. */
  constructor(
    specialCharacters: string,
    private readonly escape: (text: string) => string,
  ) {
    for (const character of specialCharacters) this.special[character.charCodeAt(0)] = 1;
  }

  field(text: string): void {
    this.reserve(text.length);
    const { bytes, special, length: start } = this;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code >= ASCII_END || special[code] === 1) return this.raw(this.escape(text));
      bytes[start + index] = code;
    }
    this.length += text.length;
  }

  raw(text: string): void {
    this.reserve(3 * text.length);
    const code = text.charCodeAt(0);
    if (text.length === 1 && code < ASCII_END) this.bytes[this.length++] = code;
    else this.length += this.bytes.write(text, this.length);
  }

  /** The bytes that `fill` adds. */
  collect(fill: () => void): Buffer {
    this.length = 0;
    fill();
    return Buffer.from(this.bytes.subarray(0, this.length));
  }

  private reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    this.bytes = Buffer.concat([this.bytes], 2 * (this.length + count));
  }
}
