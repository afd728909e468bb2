import { tzOffset } from '@date-fns/tz/tzOffset';
import { invalidSchedule } from './errors.js';

const DAY_MS = 86_400_000;

/** Converts between instants and a zone's wall clock, whose readings are written as if they were UTC. */
export class TimeZone {
  constructor(readonly name: string) {}

  /** A zone whose name comes from a user. */
  static checked(name: string): TimeZone {
    try {
      new Intl.DateTimeFormat('en-US', { timeZone: name });
    } catch {
      throw invalidSchedule(
        `There is no time zone "${name}".`,
        'Use a name from the IANA database, such as Europe/Berlin or UTC.',
        'INVALID_TIME_ZONE',
      );
    }
    return new TimeZone(name);
  }

  /** The offsets in force a day before and a day after: two near a clock change, otherwise one. */
  offsetsAround(time: number): number[] {
    return [...new Set([this.offsetAt(time - DAY_MS), this.offsetAt(time + DAY_MS)])];
  }

  /**
   * When the clock shows this reading: twice if it is set back over it. If it jumps over it, when
   * it would have shown it, so that 02:30 becomes 03:30.
   */
  instantsOf(reading: number): [number, ...number[]] {
    const instants = this.offsetsAround(reading).map((offset) => reading - offset);
    const shown =
      instants.length === 1 ? [] : instants.filter((at) => at + this.offsetAt(at) === reading);
    return (shown.length > 0 ? shown : instants.slice(0, 1)) as [number, ...number[]];
  }

  /** ISO 8601 to the second, with this zone's offset. */
  format(time: Date): string {
    const offset = this.offsetAt(time.getTime());
    const reading = new Date(time.getTime() + offset).toISOString().slice(0, 19);
    if (offset === 0) return `${reading}Z`;
    return (
      reading + (offset < 0 ? '-' : '+') + new Date(Math.abs(offset)).toISOString().slice(11, 16)
    );
  }

  private offsetAt(time: number): number {
    return this.name === 'UTC' ? 0 : Math.round(tzOffset(this.name, new Date(time)) * 60_000);
  }
}
