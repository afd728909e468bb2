import { Budget, UnreadableContext } from './limits.js';

/** An object as the stream describes it. No class is looked up, and none of its code is run. */
export class JavaObject {
  readonly fields = new Map<string, JavaValue>();
  /** What its classes' own `writeObject` or `writeExternal` added: raw bytes, and objects. */
  readonly blocks: Buffer[] = [];
  readonly objects: JavaValue[] = [];

  /** Its class, then that class's ancestors. */
  constructor(readonly classes: string[]) {}
}

export type JavaValue =
  null | boolean | number | bigint | string | Buffer | JavaObject | JavaValue[];

class JavaClass {
  flags = 0;
  readonly fields: { type: string; name: string }[] = [];
  /** Itself, then its ancestors. Empty until its description has been read to the end. */
  lineage: JavaClass[] = [];

  constructor(readonly name: string) {}
}

// The grammar is chapter 6 of the Java Object Serialization Specification.
const HEADER = 0xaced0005;
const FIRST_HANDLE = 0x7e0000;
const Tag = {
  null: 0x70,
  reference: 0x71,
  classDescription: 0x72,
  object: 0x73,
  string: 0x74,
  array: 0x75,
  class: 0x76,
  block: 0x77,
  endOfBlocks: 0x78,
  longBlock: 0x7a,
  longString: 0x7c,
  enum: 0x7e,
};
const Flag = { writeMethod: 0x01, externalizable: 0x04 };
const MOST_ANCESTORS = 50;

/** The first object of a stream that Java's `ObjectOutputStream` wrote. */
export function readJavaStream(bytes: Buffer): JavaValue {
  return new StreamReader(bytes).read();
}

class StreamReader {
  private offset = 0;
  private readonly handles: (JavaValue | JavaClass)[] = [];
  private readonly budget = new Budget();

  constructor(private readonly bytes: Buffer) {}

  read(): JavaValue {
    if (this.take(4).readUInt32BE() !== HEADER) throw this.damaged();
    return this.value();
  }

  private value(): JavaValue {
    const content = this.content();
    return content instanceof JavaClass ? content.name : content;
  }

  private content(): JavaValue | JavaClass {
    return this.budget.nested(() => {
      switch (this.byte()) {
        case Tag.null:
          return null;
        case Tag.reference:
          return this.referenced();
        case Tag.string:
          return this.remember(this.text());
        case Tag.longString:
          return this.remember(this.text(Number(this.take(8).readBigUInt64BE())));
        case Tag.classDescription:
          return this.classDescription();
        case Tag.class:
          return this.remember(this.class().name);
        case Tag.enum:
          return this.enumConstant();
        case Tag.array:
          return this.array();
        case Tag.object:
          return this.object();
        default:
          throw this.damaged();
      }
    });
  }

  private referenced(): JavaValue | JavaClass {
    const found = this.handles[this.take(4).readUInt32BE() - FIRST_HANDLE];
    if (found === undefined) throw this.damaged();
    return found;
  }

  private class(): JavaClass {
    return this.asClass(this.content());
  }

  private asClass(content: JavaValue | JavaClass): JavaClass {
    if (content instanceof JavaClass && content.lineage.length > 0) return content;
    throw this.damaged();
  }

  private classDescription(): JavaClass {
    const described = this.remember(new JavaClass(this.text()));
    this.take(8); // serialVersionUID
    described.flags = this.byte();
    for (let count = this.take(2).readUInt16BE(); count > 0; count--) {
      const type = String.fromCharCode(this.byte());
      described.fields.push({ type, name: this.text() });
      if (type === 'L' || type === '[') this.value(); // The field's class name.
    }
    this.annotations(new JavaObject([]));
    const parent = this.content();
    described.lineage = [described, ...(parent === null ? [] : this.asClass(parent).lineage)];
    if (described.lineage.length > MOST_ANCESTORS) throw this.damaged();
    return described;
  }

  private enumConstant(): JavaValue {
    this.class();
    const handle = this.handles.push(null) - 1;
    return (this.handles[handle] = this.value());
  }

  private array(): JavaValue {
    const type = this.class().name.charAt(1);
    const length = this.take(4).readUInt32BE();
    if (type === 'B') return this.remember(this.take(length));
    const items = this.remember<JavaValue[]>([]);
    while (items.length < length) items.push(this.field(type));
    return items;
  }

  private object(): JavaObject {
    const { flags, lineage } = this.class();
    const object = this.remember(new JavaObject(lineage.map(({ name }) => name)));
    if (flags & Flag.externalizable) return this.annotations(object);
    for (const part of lineage.toReversed()) {
      for (const { type, name } of part.fields) object.fields.set(name, this.field(type));
      if (part.flags & Flag.writeMethod) this.annotations(object);
    }
    return object;
  }

  private annotations(object: JavaObject): JavaObject {
    for (;;) {
      const tag = this.byte();
      if (tag === Tag.endOfBlocks) return object;
      if (tag === Tag.block || tag === Tag.longBlock) {
        const length = tag === Tag.block ? this.byte() : this.take(4).readUInt32BE();
        object.blocks.push(this.budget.nested(() => this.take(length)));
      } else {
        this.offset--;
        object.objects.push(this.value());
      }
    }
  }

  private field(type: string): JavaValue {
    return type === 'L' || type === '['
      ? this.value()
      : this.budget.nested(() => this.primitive(type));
  }

  private primitive(type: string): JavaValue {
    switch (type) {
      case 'Z':
        return this.byte() !== 0;
      case 'B':
        return this.take(1).readInt8();
      case 'C':
        return String.fromCharCode(this.take(2).readUInt16BE());
      case 'S':
        return this.take(2).readInt16BE();
      case 'I':
        return this.take(4).readInt32BE();
      case 'J':
        return this.take(8).readBigInt64BE();
      case 'F':
        return Number(this.take(4).readFloatBE().toPrecision(7));
      case 'D':
        return this.take(8).readDoubleBE();
      default:
        throw this.damaged();
    }
  }

  /** Java's "modified UTF-8" encodes each UTF-16 unit by itself, so no standard decoder fits. */
  private text(length = this.take(2).readUInt16BE()): string {
    const bits = (unit: string, at: number): number => unit.charCodeAt(at) & 0x3f;
    return this.take(length)
      .toString('latin1')
      .replace(/[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}/g, (unit) =>
        String.fromCharCode(
          unit.length === 2
            ? (bits(unit, 0) << 6) | bits(unit, 1)
            : ((bits(unit, 0) & 0x0f) << 12) | (bits(unit, 1) << 6) | bits(unit, 2),
        ),
      );
  }

  private remember<T extends JavaValue | JavaClass>(content: T): T {
    this.handles.push(content);
    return content;
  }

  private byte(): number {
    return this.take(1).readUInt8();
  }

  private take(length: number): Buffer {
    if (this.offset + length > this.bytes.length) throw new UnreadableContext('It is cut short.');
    return this.bytes.subarray(this.offset, (this.offset += length));
  }

  private damaged(): UnreadableContext {
    return new UnreadableContext(
      `Its Java serialization is not understood at byte ${this.offset}.`,
    );
  }
}
