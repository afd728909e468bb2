/** A drain that hangs, on a broker that is away for instance, loses nothing by being cut short. */
const LONGEST_DRAIN_MS = 20_000;

/** Resolves at the first request to stop. The process then has a limited time left. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      // Stays in place, because npm passes on a Ctrl-C that the terminal has already sent.
      process.on(signal, () => {
        setTimeout(() => process.exit(1), LONGEST_DRAIN_MS).unref();
        resolve();
      });
    }
  });
}
