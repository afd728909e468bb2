const SIGNALS: Record<number, string> = { 137: 'SIGKILL', 143: 'SIGTERM' };

/** A container's status is one number, in which 128 + n stands for the signal n. */
export function codeOrSignal(status: number): { code: number | null; signal: string | null } {
  const signal = SIGNALS[status];
  return signal ? { code: null, signal } : { code: status, signal: null };
}
