import type { ItemError } from '../errors.js';
import type { OpenReader } from './items.js';

/** As many records as a source yields at once, such as a page of rows. */
export interface Block<Item> {
  records: (Item | ItemError)[];
  positionAfter(index: number): unknown;
}

/** Serves chunks of any size from a source's blocks, which begin at `start`. */
export function readBlocks<Item>(
  blocks: AsyncGenerator<Block<Item>>,
  start: unknown,
): Required<OpenReader<Item>> {
  let block: Block<Item> = { records: [], positionAfter: () => start };
  let used = 0;
  return {
    async read(limit) {
      const parts: (Item | ItemError)[][] = [];
      for (let wanted = limit; wanted > 0;) {
        if (used === block.records.length) {
          const next = await blocks.next();
          if (next.done) break;
          if (next.value.records.length === 0) continue;
          [block, used] = [next.value, 0];
        }
        const part = block.records.slice(used, used + wanted);
        parts.push(part);
        used += part.length;
        wanted -= part.length;
      }
      return ([] as (Item | ItemError)[]).concat(...parts);
    },
    position: () => (used === 0 ? start : block.positionAfter(used - 1)),
    close: async () => void (await blocks.return(undefined)),
  };
}
