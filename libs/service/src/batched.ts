const LARGEST_BATCH = 500;

interface Call<In, Out> {
  input: In;
  resolve: (output: Out) => void;
  reject: (error: unknown) => void;
}

/**
 * Turns an operation on many into an operation on one. Calls made together, or while a batch is
 * under way, share a batch; a lone call waits for nothing. `handle` answers in the order asked.
 */
export function batched<In, Out>(
  handle: (inputs: In[]) => Promise<Out[]>,
): (input: In) => Promise<Out> {
  const waiting: Call<In, Out>[] = [];
  let busy = false;

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      const calls = waiting.splice(0, LARGEST_BATCH);
      try {
        const outputs = await handle(calls.map(({ input }) => input));
        calls.forEach(({ resolve }, index) => resolve(outputs[index] as Out));
      } catch (error) {
        for (const { reject } of calls) reject(error);
      }
    }
    busy = false;
  }

  return (input) =>
    new Promise((resolve, reject) => {
      waiting.push({ input, resolve, reject });
      if (busy) return;
      busy = true;
      setImmediate(() => void drain());
    });
}

/** `batched`, for reading rows by a key. */
export function batchedLookUp<Key, Row>(
  find: (keys: Key[]) => Promise<Row[]>,
  keyOf: (row: Row) => Key,
): (key: Key) => Promise<Row | undefined> {
  return batched(async (keys) => {
    const rows = new Map((await find([...new Set(keys)])).map((row) => [keyOf(row), row]));
    return keys.map((key) => rows.get(key));
  });
}
