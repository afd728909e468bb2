import { createHash, randomUUID } from 'node:crypto';
import type { ReceivedMessage } from '@millrace/broker';
import type { StoredSubscription } from '@millrace/store';

const LONGEST_PART = 500;

/** A message, as one subscription receives it. */
export class ReceivedEvent {
  private readonly json: unknown;

  constructor(
    readonly subscription: StoredSubscription,
    readonly message: ReceivedMessage,
  ) {
    try {
      this.json = JSON.parse(new TextDecoder().decode(message.body));
    } catch {
      // Spring's chunk and item events are bare text, which has no fields.
    }
  }

  /** The same for every attempt, redelivery and replay of this event to this subscription. */
  get deliveryId(): string {
    const identity = this.field('eventId') || this.message.identity || randomUUID();
    const digest = createHash('sha256').update(`${this.subscription.group} ${identity}`);
    return digest.digest('hex').slice(0, 32);
  }

  get isWanted(): boolean {
    const { states, taskNames } = this.subscription;
    const [state = '', taskName] = [this.field('state'), this.field('taskName')];
    return (
      (states.length === 0 || states.includes(state.toLowerCase())) &&
      (taskNames.length === 0 || taskNames.some((each) => taskName && matches(each, taskName)))
    );
  }

  /** One line for people, such as `nightly failed (execution 7): It exited with code 3.` */
  get summary(): string {
    const part = (name: string): string => this.field(name)?.slice(0, LONGEST_PART) ?? '';
    const what = `${part('taskName') || this.message.destination} ${part('state') || 'event'}`;
    const which = part('executionId') && ` (execution ${part('executionId')})`;
    const why = part('reason') && `: ${part('reason')}`;
    return `${what}${which}${why}`.replace(/\p{Cc}+/gu, ' ');
  }

  /** A field as text: empty for null, and JSON for an object or a list. `a.b` is `b` within `a`. */
  field(path: string): string | undefined {
    const value = valueAt(this.json, path);
    if (value === null) return '';
    return typeof value === 'string' ? value : JSON.stringify(value);
  }
}

function valueAt(value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  const own = (key: string): unknown =>
    Object.hasOwn(value, key) ? (value as Record<string, unknown>)[key] : undefined;
  const dot = path.indexOf('.');
  // An output's own name may hold dots.
  if (dot < 0 || Object.hasOwn(value, path)) return own(path);
  return valueAt(own(path.slice(0, dot)), path.slice(dot + 1));
}

/** `*` stands for any text. A regular expression would backtrack on a pattern with many. */
export function matches(pattern: string, name: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return name === first;
  let reached = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, reached);
    if (at < 0) return false;
    reached = at + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && reached <= name.length - last.length;
}
