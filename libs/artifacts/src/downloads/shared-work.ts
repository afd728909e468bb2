interface Work<T> {
  result: Promise<T>;
  controller: AbortController;
  callers: number;
}

/** Runs one piece of work for all who ask for it together, and aborts it when all have left. */
export class SharedWork<T> {
  private readonly running = new Map<string, Work<T>>();

  async join(
    key: string,
    start: (signal: AbortSignal) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    signal?.throwIfAborted();
    const work = this.running.get(key) ?? this.begin(key, start);
    work.callers += 1;
    let leave = (): void => undefined;
    try {
      return await new Promise<T>((resolve, reject) => {
        leave = () => reject(signal?.reason);
        signal?.addEventListener('abort', leave);
        work.result.then(resolve, reject);
      });
    } finally {
      signal?.removeEventListener('abort', leave);
      work.callers -= 1;
      if (work.callers === 0) {
        this.running.delete(key);
        if (signal?.aborted) work.controller.abort();
      }
    }
  }

  private begin(key: string, start: (signal: AbortSignal) => Promise<T>): Work<T> {
    const controller = new AbortController();
    const work = { result: start(controller.signal), controller, callers: 0 };
    this.running.set(key, work);
    return work;
  }
}
