import * as fc from 'fast-check';
import { chunkJob, range } from '../fixtures/helpers.js';
import { ItemError, iterableReader } from '../index.js';

const numbers = (count) => iterableReader(range(count));
const fail = (message) => {
  throw new Error(message);
};

/** A writer that keeps its checkpoint with its items, as a transactional target does. */
function transactionalWriter(beforeCommit, afterCommit = () => {}) {
  const target = { items: [], checkpoint: null };
  const stage = (items) => async (checkpoint) => {
    beforeCommit(items);
    target.items.push(...items);
    target.checkpoint = checkpoint();
    afterCommit();
  };
  const blamesItems = (error) => error.message === 'bad item';
  return { target, open: async () => ({ stage, blamesItems, checkpoint: target.checkpoint }) };
}

it.each([
  [10, 3],
  [9, 2],
  [0, 1],
])('commits %i items in chunks of 5 with %i commits', async (count, commitCount) => {
  const { steps } = await chunkJob({ reader: numbers(count), chunkSize: 5 }).run();
  expect(steps).toMatchObject([{ readCount: count, writeCount: count, commitCount }]);
});

it('scans a chunk that cannot be written, with the counts of Spring Batch', async () => {
  const writer = (items) => items.includes(3) && fail('three');
  const result = await chunkJob({
    reader: numbers(5),
    chunkSize: 5,
    writer,
    skip: { limit: 1 },
  }).run();
  expect(result.steps).toMatchObject([
    { readCount: 5, writeCount: 4, writeSkipCount: 1, rollbackCount: 2, commitCount: 5 },
  ]);
  expect(result.skipped).toMatchObject([{ phase: 'write', item: '3', reason: 'three' }]);
});

it('allows as many skips as the limit in all phases together, and fails on the next', async () => {
  const run = (limit) =>
    chunkJob({
      reader: iterableReader([1, new ItemError('torn', 'raw text'), 2, 3, 4]),
      process: (n) => (n === 2 ? fail('two') : n === 3 ? null : n),
      skip: { limit },
    }).run();
  expect(await run(2)).toMatchObject({
    steps: [{ readCount: 4, readSkipCount: 1, processSkipCount: 1, filterCount: 1, writeCount: 2 }],
    skipped: [
      { phase: 'read', item: 'raw text', reason: 'torn' },
      { phase: 'process', item: '2', reason: 'two' },
    ],
  });
  expect((await run(1)).exitMessage).toBe('The skip limit of 1 is used up. two');
});

it('never takes a broken source for a short one, whatever may be skipped', async () => {
  const reader = iterableReader(async function* () {
    yield 1;
    fail('connection lost');
  });
  const { exitMessage } = await chunkJob({ reader, skip: { limit: Infinity } }).run();
  expect(exitMessage).toMatch(/connection lost/);
});

it('retries before it skips, and only the errors that the policies name', async () => {
  const tries = [];
  let writes = 0;
  const job = chunkJob({
    reader: numbers(3),
    chunkSize: 2,
    process: async (n) => (tries.push(n), n === 1 ? n : fail(n === 2 ? 'busy' : 'fatal')),
    writer: () => ++writes < 3 && fail('busy'),
    retry: { attempts: 3, when: (error) => error.message === 'busy' },
    skip: { limit: 5, when: (error) => error.message !== 'fatal' },
  });
  const { steps, exitMessage } = await job.run();
  expect(tries).toEqual([1, 2, 2, 2, 3]);
  expect(steps).toMatchObject([{ writeCount: 1, processSkipCount: 1, rollbackCount: 3 }]);
  expect(exitMessage).toMatch(/fatal/);
});

it('fails rather than drop items when the processor returns nothing', async () => {
  const { exitMessage } = await chunkJob({ reader: numbers(1), process: () => {} }).run();
  expect(exitMessage).toMatch(/returned nothing/);
});

it('stops at a chunk boundary, and resumes with the context of that chunk', async () => {
  const stop = new AbortController();
  const writer = transactionalWriter((items) => items.includes(4) && stop.abort());
  const process = (n, { context }) => ((context.sum = (context.sum ?? 0) + n), n);
  const job = chunkJob({ reader: numbers(10), chunkSize: 3, process, writer });
  expect((await job.run({}, stop)).steps).toMatchObject([
    { status: 'STOPPED', readCount: 6, context: { sum: 21 } },
  ]);
  expect((await job.run()).steps).toMatchObject([{ readCount: 4, context: { sum: 55 } }]);
  expect(writer.target.items).toEqual(range(10));
});

it('lets an asynchronous processor see all that earlier chunks wrote', async () => {
  const written = [];
  const stage = (items) => () => new Promise(setImmediate).then(() => written.push(...items));
  const process = async () => written.length;
  await chunkJob({
    reader: numbers(6),
    chunkSize: 2,
    process,
    writer: { open: () => ({ stage }) },
  }).run();
  expect(written).toEqual([0, 0, 2, 2, 4, 4]);
});

it('writes each good item once, and keeps each skip once, wherever it is interrupted', async () => {
  const kinds = fc.array(fc.constantFrom('good', 'good', 'filter', 'read', 'process', 'write'));
  const crashes = fc.uniqueArray(fc.nat(30), { maxLength: 6 });
  const property = fc.property(kinds, fc.integer({ min: 1, max: 5 }), crashes, check);
  await fc.assert(property, { seed: 5, numRuns: 300 });

  async function check(kinds, chunkSize, crashes) {
    let moment = 0;
    const crash = () => crashes.includes(moment++) && fail('crash');
    const writer = transactionalWriter((items) => {
      crash();
      if (items.some((n) => kinds[n] === 'write')) fail('bad item');
    }, crash);
    const job = chunkJob({
      reader: iterableReader(
        kinds.map((kind, n) => (kind === 'read' ? new ItemError('', `${n}`) : n)),
      ),
      process: (n) =>
        kinds[n] === 'process' ? fail('bad item') : kinds[n] === 'filter' ? null : n,
      ...{ writer, chunkSize, skip: { limit: Infinity } },
    });
    const runs = [await job.run()];
    while (runs.at(-1).status === 'FAILED' && runs.length < 10) runs.push(await job.run());
    const placesOf = (pattern) => kinds.flatMap((kind, n) => (pattern.test(kind) ? n : []));
    expect(writer.target.items).toEqual(placesOf(/good/));
    expect(runs.flatMap((run) => run.skipped.map(({ item }) => Number(item)))).toEqual(
      placesOf(/read|process|write/),
    );
  }
});

it('calls chunk and item listeners in order', async () => {
  const calls = [];
  const hooks = `beforeChunk afterRead beforeProcess afterProcess beforeProcess onProcessError
    beforeWrite afterWrite onSkip afterChunk`.split(/\s+/);
  const listener = Object.fromEntries(hooks.map((hook) => [hook, () => calls.push(hook)]));
  const process = (n) => (n === 2 ? fail('two') : n);
  await chunkJob({ reader: numbers(2), process, skip: { limit: 1 }, listeners: [listener] }).run();
  expect(calls).toEqual(hooks.toSpliced(1, 0, 'afterRead'));
});

it('publishes events about items only when they are switched on', async () => {
  const options = {
    reader: iterableReader([new ItemError('torn'), 1, 2, 3]),
    process: (n) => (n === 1 ? n : n === 2 ? null : fail('three')),
    skip: { limit: 2 },
  };
  const itemEvents = async (kinds) => {
    const switches = kinds.map((kind) => [
      `spring.cloud.task.batch.events.${kind}.enabled`,
      'true',
    ]);
    const { events } = await chunkJob(options, { properties: Object.fromEntries(switches) }).run();
    return events
      .filter(({ destination }) => /^(item|skip)/.test(destination))
      .map(({ destination, body, headers }) => [destination, body, headers?.batch_exception]);
  };
  expect(await itemEvents([])).toEqual([]);
  expect(await itemEvents(['item-read', 'item-process', 'item-write', 'skip'])).toEqual([
    ['item-read-events', 'Exception while item was being read', 'torn'],
    ['item-process-events', 'item equaled result after processing', undefined],
    ['item-process-events', '1 item was filtered', undefined],
    ['item-process-events', 'Exception while item was being processed', 'three'],
    ['item-write-events', '1 items to be written.', undefined],
    ['item-write-events', '1 items have been written.', undefined],
    ['skip-events', 'Skipped when reading.', 'torn'],
    ['skip-events', '3', 'three'],
  ]);
});
