import { EXECUTION_STATES } from '@millrace/contracts';
import { createTestDatabase } from '@millrace/testing';
import * as fc from 'fast-check';
import {
  countRuns,
  Database,
  foldTallies,
  listAuditRecords,
  listExecutions,
  listJobExecutions,
  listJobInstances,
} from './index.js';

let database;
beforeAll(async () => {
  database = await Database.open(await createTestDatabase());
});
afterAll(() => database.close());

const rows = async (text, ...values) => (await database.pool.query(text, values)).rows;
const check = (...parts) => fc.assert(fc.asyncProperty(...parts), { seed: 1, numRuns: 40 });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

// Rows and bounds are on quarters of an hour, so that they meet each other and the edges of hours.
const START = Date.UTC(2030, 0, 1);
const AT = `timestamptz '2030-01-01Z' + n * 7 % 23 * interval '15 min'`;
const time = maybe(
  fc.integer({ min: -2, max: 25 }).map((quarters) => new Date(START + quarters * 900_000)),
);
const paging = fc.record({ page: fc.nat(4), size: fc.integer({ min: 1, max: 25 }) });
const pick = (...texts) => `(ARRAY['${texts.join("', '")}'])[1 + n % ${texts.length}]`;

/** Changes some rows, and sometimes folds, so that a total meets both kinds of tally. */
const change = (...statements) =>
  fc
    .tuple(fc.constantFrom(...statements), fc.nat(89), fc.boolean())
    .map(([statement, id, folds]) => async () => {
      await rows(statement, id);
      if (folds) await foldTallies(database);
    });

async function expectPage(found, { page, size }, plainQuery, ...values) {
  const ids = (await rows(plainQuery, ...values)).map(({ id }) => id);
  expect({ total: found.total, ids: found.items.map((item) => item.id ?? item) }).toEqual({
    total: ids.length,
    ids: ids.slice(page * size, (page + 1) * size),
  });
}

const within = (column) =>
  `($1::timestamptz IS NULL OR ${column} >= $1) AND ($2::timestamptz IS NULL OR ${column} <= $2)`;

describe('executions', () => {
  const TIME = 'coalesce(started_at, created_at)';
  const changes = change(
    `UPDATE millrace.execution SET state = 'failed', exit_code = 3, ended_at = created_at WHERE id = $1`,
    `UPDATE millrace.execution SET state = 'running', ended_at = NULL WHERE id = $1`,
    `UPDATE millrace.execution SET started_at = created_at + interval '45 min', name = 'b' WHERE id = $1`,
    'UPDATE millrace.execution SET cleaned_up = true WHERE id = $1',
    'DELETE FROM millrace.execution WHERE id = $1',
  );
  beforeAll(() =>
    rows(`INSERT INTO millrace.execution (id, kind, name, state, created_at, ended_at, exit_code, reason)
      SELECT n, 'process', ${pick('a', 'ab', 'b', 'a', 'a')}, ${pick(...EXECUTION_STATES)}, ${AT},
        CASE WHEN n % 3 > 0 THEN ${AT} END, nullif(n % 4, 3), CASE WHEN n % 2 = 0 THEN n::text END
      FROM generate_series(0, 89) n`),
  );

  it('are listed as a plain query would list them, whatever changes', () => {
    const keys = {
      START_TIME: TIME,
      END_TIME: 'ended_at',
      EXIT_CODE: 'exit_code',
      ERROR_MESSAGE: 'reason',
      TASK_NAME: 'name',
    };
    const filters = fc.record({
      from: time,
      to: time,
      name: maybe(fc.constant('a')),
      tasks: maybe(fc.constant(['a*'])),
      states: maybe(fc.subarray([...EXECUTION_STATES], { minLength: 2 })),
    });
    const sorts = fc.record({
      field: fc.constantFrom(...Object.keys(keys)),
      descending: fc.boolean(),
    });
    return check(changes, filters, sorts, paging, async (apply, filter, sort, request) => {
      await apply();
      const direction = sort.descending ? 'DESC' : 'ASC';
      await expectPage(
        await listExecutions(database, filter, { ...request, sort: [sort] }),
        request,
        `SELECT id FROM millrace.execution WHERE ${within(TIME)} AND name = coalesce($3, name) AND name LIKE $4
         AND state = ANY($5) ORDER BY ${keys[sort.field]} ${direction}, id ${direction}`,
        ...[
          filter.from,
          filter.to,
          filter.name,
          filter.tasks ? 'a%' : '%',
          filter.states ?? EXECUTION_STATES,
        ],
      );
    });
  });

  it.each([
    [null, '%'],
    [['a*'], 'a%'],
  ])('are counted in slices of whole hours for the tasks %j', async (tasks, pattern) => {
    const since = new Date(START + 3_600_000);
    const plain = await rows(
      `SELECT date_bin('2 hours', ${TIME}, $1) AS "from", state, count(*) FROM millrace.execution
       WHERE ${TIME} >= $1 AND name LIKE $2 GROUP BY 1, 2`,
      ...[since, pattern],
    );
    expect(new Set(await countRuns(database.pool, tasks, since, 7200))).toEqual(new Set(plain));
  });
});

it('lists jobs and instances as a plain query would, in any time zone', async () => {
  await rows(`
    INSERT INTO millrace.job_instance (job_instance_id, job_name, job_key, generation)
    SELECT n, ${pick('a', 'ab', 'b')}, n, 'boot2' FROM generate_series(0, 89) n;
    INSERT INTO millrace.job_execution (job_execution_id, job_instance_id, create_time, start_time, status, generation, zone)
    SELECT n, n / 2, now(), CASE WHEN n % 9 > 0 THEN (${AT}) AT TIME ZONE 'UTC' END, ${pick('FAILED', 'COMPLETED')},
      'boot2', ${pick('UTC', 'Europe/Berlin', 'UTC')} FROM generate_series(0, 89) n;
    INSERT INTO millrace.execution (id, kind, name, state)
    SELECT 1000 + n, 'process', ${pick('x', 'xy', 'x', 'x', 'z')}, 'completed' FROM generate_series(0, 89) n;
    INSERT INTO millrace.task_job SELECT 1000 + n, n FROM generate_series(0, 89) n WHERE n % 7 > 0`);
  const isCovered = `($5::text IS NULL OR (
    SELECT coalesce(bool_and(name LIKE $5), false) FROM millrace.task_job JOIN millrace.execution ON id = task_execution_id
    WHERE job_execution_id = j.job_execution_id))`;
  const changes = change(
    'INSERT INTO millrace.task_job VALUES (1004, $1)',
    `INSERT INTO millrace.job_execution (job_execution_id, job_instance_id, create_time, generation)
     SELECT (SELECT max(job_execution_id) + 100 FROM millrace.job_execution), job_instance_id, now(), 'boot2'
     FROM millrace.job_instance WHERE job_instance_id = $1 / 2`,
    `UPDATE millrace.job_execution SET status = 'FAILED', start_time = '2030-01-01 02:00' WHERE job_execution_id = $1`,
    'DELETE FROM millrace.job_instance WHERE job_instance_id = $1',
  );
  const filters = fc.record({
    fromDate: time,
    toDate: time,
    name: maybe(fc.constantFrom('a', 'a%')),
    status: maybe(fc.constant('FAILED')),
    tasks: maybe(fc.constantFrom(['x'], ['x*'])),
  });
  await check(changes, filters, paging, async (apply, filter, request) => {
    await apply();
    const name = filter.name ?? '%';
    const pattern = filter.tasks?.[0].replace('*', '%');
    await expectPage(
      await listJobExecutions(database, { ...filter, ...request }),
      request,
      `SELECT job_execution_id AS id FROM millrace.job_execution j JOIN millrace.job_instance USING (job_instance_id)
       WHERE ${within('start_time AT TIME ZONE zone')} AND job_name LIKE $3 AND ($4::text IS NULL OR status = $4) AND ${isCovered}
       ORDER BY CASE WHEN $2 IS NOT NULL THEN start_time AT TIME ZONE zone END DESC, 1 DESC`,
      ...[filter.fromDate, filter.toDate, name, filter.status, pattern],
    );
    await expectPage(
      await listJobInstances(database, { name, tasks: filter.tasks, ...request }),
      request,
      `SELECT job_instance_id AS id FROM millrace.job_instance i WHERE job_name LIKE $1 AND ($2::text IS NULL OR (
         SELECT bool_and(${isCovered.replaceAll('$5', '$2')}) FROM millrace.job_execution j
         WHERE job_instance_id = i.job_instance_id)) ORDER BY 1 DESC`,
      ...[name, pattern],
    );
  });
});

it('lists audit records as a plain query would, with subjects too long for an index', async () => {
  await rows(`
    INSERT INTO millrace.audit_record (operation, action, subject, data, created_at)
    SELECT ${pick('TASK', 'SCHEDULE')}, ${pick('CREATE', 'DEPLOY', 'DELETE')},
      (SELECT string_agg(md5((n * i)::text), '') FROM generate_series(1, 300) i), '', ${AT}
    FROM generate_series(0, 89) n`);
  const filters = fc.record({
    fromDate: time,
    toDate: time,
    actions: maybe(fc.constant(['CREATE', 'DELETE'])),
    operations: maybe(fc.constant(['TASK'])),
  });
  const sort = [{ field: 'correlationId', descending: true }];
  await check(
    change('DELETE FROM millrace.audit_record WHERE id = $1'),
    filters,
    paging,
    async (apply, filter, request) => {
      await apply();
      await expectPage(
        await listAuditRecords(database, { ...filter, ...request, sort }),
        request,
        `SELECT id FROM millrace.audit_record WHERE ${within('created_at')}
       AND coalesce(action = ANY($3), true) AND coalesce(operation = ANY($4), true) ORDER BY subject DESC`,
        ...[filter.fromDate, filter.toDate, filter.actions, filter.operations],
      );
    },
  );
});
