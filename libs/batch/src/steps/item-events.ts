import { isDeepStrictEqual } from 'node:util';
import type { Recorder } from '../jobs/recorder.js';
import type { ChunkListener } from './chunk-options.js';
import { itemAsJson } from './faults.js';

// The wording of all these bodies is what consumers of Spring Cloud Task's events match on.
export const BEFORE_CHUNK = 'Before Chunk Processing';
export const AFTER_CHUNK = 'After Chunk Processing';

/** Listeners for the kinds of item event that are switched on. */
export function itemEventListeners<In, Out>(recorder: Recorder): ChunkListener<In, Out>[] {
  const listeners = {
    'item-read': {
      onReadError: (error) =>
        recorder.event('item-read', 'Exception while item was being read', error),
    },
    'item-process': {
      afterProcess: (item, result) => recorder.event('item-process', processed(item, result)),
      onProcessError: (error) =>
        recorder.event('item-process', 'Exception while item was being processed', error),
    },
    'item-write': {
      beforeWrite: ({ length }) => recorder.event('item-write', `${length} items to be written.`),
      afterWrite: ({ length }) =>
        recorder.event('item-write', `${length} items have been written.`),
      onWriteError(error, { length }) {
        const body = `Exception while ${length} items are attempted to be written.`;
        recorder.event('item-write', body, error);
      },
    },
    skip: {
      onSkip({ phase, error, item }) {
        if (phase === 'read') recorder.event('skip', 'Skipped when reading.', error);
        else recorder.event('skip', typeof item === 'string' ? item : itemAsJson(item), error);
      },
    },
  } satisfies Record<string, ChunkListener<In, Out>>;
  return Object.entries(listeners)
    .filter(([kind]) => kind in recorder.destinations)
    .map(([, listener]) => listener);
}

function processed(item: unknown, result: unknown): string {
  if (result === null) return '1 item was filtered';
  return isDeepStrictEqual(item, result)
    ? 'item equaled result after processing'
    : 'item did not equal result after processing';
}
