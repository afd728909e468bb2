import type { ItemError } from '../errors.js';
import type { OpenReader, Reader } from './items.js';
import type { StepScope } from './step.js';

type Items<Item> = Iterable<Item | ItemError> | AsyncIterable<Item | ItemError>;

/**
 * Reads any iterable. A restart passes over as many items as were committed, so it must give the
 * same items in the same order. Yield an `ItemError` for a record that may be skipped.
 */
export function iterableReader<Item>(
  items: Items<Item> | ((step: StepScope) => Items<Item>),
): Reader<Item> {
  return {
    async open(position, step): Promise<OpenReader<Item>> {
      const source = typeof items === 'function' ? items(step) : items;
      const isAsync = Symbol.asyncIterator in source;
      const iterator = isAsync ? source[Symbol.asyncIterator]() : source[Symbol.iterator]();
      let count = 0;
      const read = async (limit: number): Promise<(Item | ItemError)[]> => {
        const records: (Item | ItemError)[] = [];
        while (records.length < limit) {
          const pending = iterator.next();
          const next = isAsync ? await pending : (pending as IteratorResult<Item | ItemError>);
          if (next.done) break;
          records.push(next.value);
        }
        count += records.length;
        return records;
      };
      for (let left = Number(position ?? 0); left > 0; left -= 1000)
        await read(Math.min(left, 1000));
      return { read, position: () => count, close: async () => void (await iterator.return?.()) };
    },
  };
}
