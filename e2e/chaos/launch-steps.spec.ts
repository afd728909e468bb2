// Kills the server at each step of one launch. A trigger holds the step's commit, which then either
// goes through unheard or is rolled back, so both sides of every step are met without any race.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TASK_LAUNCH_REQUESTS } from '@millrace/contracts';
import { signalProcess, whenGone } from '@millrace/processes';
import { eventually, query, TestServer } from '@millrace/testing';
import pg from 'pg';
import { linesOf, listen, reaches, until } from '../fixtures/observe.js';
import { supervisorIn } from './replica.js';

const becomes = (state) => [
  'UPDATE',
  'execution',
  `NEW.state = '${state}' AND OLD.state <> NEW.state`,
];
const END = `LIKE '%"state":"completed"%'`;
const STEPS = {
  'accepting the message': ['INSERT', 'execution', 'true'],
  'acknowledging the message': [
    'DELETE',
    'queue_messages',
    `encode(OLD.body, 'escape') LIKE '{"name"%'`,
  ],
  claiming: becomes('starting'),
  'recording the start': becomes('running'),
  'storing the output': ['INSERT', 'output_chunk', 'true'],
  'queueing a retry': becomes('queued'),
  'recording the result': becomes('completed'),
  'publishing the end': ['INSERT', 'queue_messages', `encode(NEW.body, 'escape') ${END}`],
  'clearing the outbox': ['DELETE', 'outbox', `OLD.body ${END}`],
};

// Only the first transaction waits: a sequence is the one thing that a rollback leaves changed.
const HOLD = `
  CREATE SEQUENCE public.arrivals;
  CREATE TABLE public.passed ();
  CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    IF nextval('public.arrivals') = 1 THEN
      PERFORM pg_advisory_xact_lock(1);
      INSERT INTO public.passed DEFAULT VALUES;
    END IF;
    RETURN NULL;
  END $$`;
const HELD = `SELECT pid FROM pg_stat_activity WHERE $1 = ANY(pg_blocking_pids(pid))`;

let server: TestServer;
let listener;
let keeper;
let name;
let count = 0;
const file = (suffix) => join(server.folder, `${name}.${suffix}`);
const sql = (text, ...values) => query(server.databaseUrl, text, values);

beforeAll(async () => {
  server = await TestServer.start();
  listener = await listen(server.databaseUrl);
  keeper = await new pg.Client(server.databaseUrl).connect();
  await keeper.query(HOLD);
});
afterAll(async () => {
  await keeper?.end();
  await listener?.close();
  await server?.stop();
});

beforeEach(async () => {
  name = `task-${++count}`;
  await server.script(
    name,
    `echo $MILLRACE_ATTEMPT >> '${file('starts')}'
     echo "attempt $MILLRACE_ATTEMPT"
     ${until(file('go'))}
     [ $MILLRACE_ATTEMPT = 2 ]`,
  );
});

/** Its first attempt fails, and its second completes. */
const request = () => ({
  name,
  deploymentProps: { [`deployer.${name}.retries`]: '1', [`deployer.${name}.retry-backoff`]: '1ms' },
});
const go = () => writeFileSync(file('go'), '');

async function crashAt([operation, table, condition], outcome, begin) {
  await keeper.query(`
    ALTER SEQUENCE arrivals RESTART; DELETE FROM passed; SELECT pg_advisory_lock(1);
    CREATE CONSTRAINT TRIGGER hold AFTER ${operation} ON millrace.${table} INITIALLY DEFERRED
      FOR EACH ROW WHEN (${condition}) EXECUTE FUNCTION hold()`);
  try {
    await begin();
    const pid = await eventually(async () => (await sql(HELD, keeper.processID))[0].pid);
    await server.process.kill();
    if (outcome === 'rolled back') await sql('SELECT pg_terminate_backend($1, 60000)', pid);
  } finally {
    await keeper.query('SELECT pg_advisory_unlock(1)');
    // It waits for the held transaction to end.
    await keeper.query(`DROP TRIGGER hold ON millrace.${table}`);
  }
  expect(await sql('SELECT FROM passed')).toHaveLength(outcome === 'committed' ? 1 : 0);
  await server.up();
}

async function expectOneWholeRun() {
  go();
  const { id } = await eventually(async () => {
    const [execution] = await sql('SELECT id, state FROM millrace.execution WHERE name = $1', name);
    expect(execution.state).toBe('completed');
    expect(
      await sql('SELECT FROM millrace.outbox UNION ALL SELECT FROM millrace.queue_messages'),
    ).toEqual([]);
    return execution;
  });
  expect(await sql('SELECT FROM millrace.execution WHERE name = $1', name)).toHaveLength(1);
  expect(linesOf(file('starts'))).toEqual(['1', '2']);
  expect(await server.client.executions.log(Number(id))).toBe(
    'attempt 1\n\n[millrace: attempt 2]\nattempt 2\n',
  );
  const story = listener.of(Number(id)).map(({ sequence, state }) => `${sequence} ${state}`);
  expect([...new Set(story)].join(', ')).toBe(
    '1 queued, 2 starting, 3 running, 4 queued, 5 starting, 6 running, 7 completed',
  );
}

describe.each(['rolled back', 'committed'])('a crash in a step that is then %s', (outcome) => {
  it('answering a request, which is sent again', async () => {
    const launch = () => server.client.tasks.launch({ ...request(), idempotencyKey: name });
    let unanswered;
    await crashAt(STEPS['accepting the message'], outcome, () => {
      unanswered = launch().catch((error) => error);
    });
    expect(await unanswered).toMatchObject({ kind: 'unavailable' });
    expect(await launch()).toMatchObject({ duplicate: outcome === 'committed' });
    await expectOneWholeRun();
  });

  it.each(Object.keys(STEPS))('%s', async (step) => {
    await crashAt(STEPS[step], outcome, async () => {
      // Otherwise the start and the end of so brief a task would share a transaction.
      if (step !== 'recording the start') go();
      const body = JSON.stringify(request());
      await listener.broker.publish([{ destination: TASK_LAUNCH_REQUESTS, body }]);
    });
    await expectOneWholeRun();
  });
});

it.each([
  ['goes on', 'SIGCONT'],
  ['is killed too', 'SIGKILL'],
] as const)('a crash while handing the task to a supervisor that %s', async (_, signal) => {
  const supervisor = await eventually(() => {
    expect(supervisorIn(server.dataDir)).not.toBeNull();
    return supervisorIn(server.dataDir);
  });
  signalProcess(supervisor, 'SIGSTOP');
  try {
    await reaches(server, (await server.client.tasks.launch(request())).executionId, 'starting');
    await server.process.kill();
  } finally {
    signalProcess(supervisor, signal);
  }
  if (signal === 'SIGKILL') await whenGone(supervisor);
  await server.up();
  await expectOneWholeRun();
});
