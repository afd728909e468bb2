import { MillraceError } from '@millrace/contracts';
import { Injectable } from '@nestjs/common';

const FAILURES_PER_MINUTE = 20;
const MOST_REMEMBERED = 10_000;

/**
 * Limits wrong guesses from one address. Past the limit, new credentials are not looked at, so that
 * the answer tells a guesser nothing. Those that have worked go on working, so that one script with
 * a stale token does not lock out everyone behind the same address.
 */
@Injectable()
export class LoginLimit {
  /** For each address, the digests tried in this minute that have not proved right. */
  private readonly unproven = new Map<string, Set<string>>();
  private readonly proven = new Set<string>();
  private windowEnds = 0;

  async attempt<Holder>(
    address: string,
    digest: string,
    identify: () => Promise<Holder | undefined>,
  ): Promise<Holder | undefined> {
    if (this.proven.has(digest)) return identify();
    const tried = this.triedBy(address);
    if (!tried.has(digest) && tried.size >= FAILURES_PER_MINUTE) throw tooMany();
    // Counted before the answer is known, or guesses sent together would all get through.
    tried.add(digest);
    const holder = await identify();
    if (holder === undefined) return undefined;
    tried.delete(digest);
    if (this.proven.size >= MOST_REMEMBERED) this.proven.clear();
    this.proven.add(digest);
    return holder;
  }

  private triedBy(address: string): Set<string> {
    if (performance.now() > this.windowEnds) {
      this.unproven.clear();
      this.windowEnds = performance.now() + 60_000;
    }
    const tried = this.unproven.get(address) ?? new Set();
    this.unproven.set(address, tried);
    return tried;
  }
}

function tooMany(): MillraceError {
  return new MillraceError('TOO_MANY_FAILED_LOGINS', {
    kind: 'rate-limited',
    message: `${FAILURES_PER_MINUTE} wrong tokens came from this address within a minute.`,
    remedy: 'Wait a minute, and check the token.',
  });
}
