import { Database, findSchedule, listFirings, saveSchedule } from '@millrace/store';
import { createTestDatabase } from '@millrace/testing';
import { recordFirings } from './record-firings.js';

let database;
beforeAll(async () => {
  database = await Database.open(await createTestDatabase());
  await database.pool.query(
    `INSERT INTO millrace.task_definition (name, dsl, revision, description, properties)
     VALUES ('task', 'app', 1, '', '{}')`,
  );
});
afterAll(() => database.close());

/** Resolves to the schedule's newest firing, and how many it has. */
async function fire(name, count, { skipReason }: { skipReason?: string } = {}) {
  await saveSchedule(database.pool, { name, taskName: 'task', settings: {}, nextAt: null });
  const schedule = await findSchedule(database.pool, name);
  const occurrences = Array(count).fill({ time: new Date(), cause: 'manual', skipReason });
  await recordFirings(database.pool, [{ schedule, overlap: 'queue', occurrences }], null);
  const { items, total } = await listFirings(database.pool, schedule.id, { page: 0, size: 1 });
  return { ...items[0], total };
}

it('lets 2,000 firings wait, and skips one more', async () => {
  expect(await fire('queueing', 2000)).toMatchObject({ state: 'waiting', total: 2000 });
  expect(await fire('queueing', 1)).toMatchObject({
    state: 'skipped',
    reason: '2000 earlier firings were waiting.',
  });
});

it('keeps the last 1,000 firings that have ended', async () => {
  expect(await fire('ended', 1000, { skipReason: 'old' })).toMatchObject({ total: 1000 });
  expect(await fire('ended', 1, { skipReason: 'new' })).toMatchObject({
    reason: 'new',
    total: 1000,
  });
});
