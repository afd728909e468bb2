// A short round of the campaign, and proof that its checker can fail.
import { eventually } from '@millrace/testing';
import { Campaign } from './campaign.js';
import { check } from './checker.js';
import type { Evidence } from './evidence.js';
import { Stage } from './stage.js';

const stage = new Stage('built-in', (line) => process.stderr.write(`${line}\n`));
let campaign: Campaign;
let evidence: Evidence;

beforeAll(async () => {
  campaign = await Campaign.prepare(stage);
}, 300_000);
afterAll(() => stage.close());

it('keeps every promise through a short round of faults', async () => {
  const workload = await campaign.beginWork(1);
  const timing = { durationMs: 0, intervalMs: 1000, longestMs: 5000 };
  await campaign.inflict({ seed: 1, faults: 20, soak: false, ...timing });
  await eventually(() => expect(new Set(workload.accepted.map(({ kind }) => kind)).size).toBe(6));
  const verdict = await campaign.settle(workload, 240_000);
  evidence = verdict.evidence;
  expect(verdict.violations).toEqual({});
}, 600_000);

describe('the checker, given that round with one fact changed,', () => {
  const completed = ({ executions }) =>
    executions.find(({ name, state }) => name === 'work' && state === 'completed');
  const startOf = (all) => all.starts.findLast((each) => each.executionId === completed(all).id);
  const remove = (list, item) => list.splice(list.indexOf(item), 1);
  const occurrence = ({ executions }) => executions.filter(({ logicalTime }) => logicalTime)[1];

  it.each<[string, string, RegExp, (all: Evidence) => unknown]>([
    [
      'a lost launch',
      'launches',
      /has no execution/,
      (all) => all.accepted.push({ kind: 'message', key: 'x' }),
    ],
    ['a second start', 'launches', /started 2 times/, (all) => all.starts.push(startOf(all))],
    [
      'a result without a start',
      'launches',
      /never started/,
      (all) => remove(all.starts, startOf(all)),
    ],
    [
      'a dead task that runs',
      'deadProcesses',
      /still running/,
      (all) => (completed(all).state = 'running'),
    ],
    [
      'an ended task that lives',
      'deadProcesses',
      /is alive/,
      (all) => (startOf(all).isAlive = true),
    ],
    ['a false exit code', 'deadProcesses', /the task noted 9/, (all) => (startOf(all).code = 9)],
    ['a missing event', 'events', /the webhook gave/, (all) => (completed(all).sequence += 1)],
    ['events out of order', 'events', /the broker gave/, (all) => all.heard.broker.reverse()],
    ['a row written twice', 'rows', /41 rows to its table/, (all) => all.jobs[0].table.push(0)],
    ['a missing row', 'rows', /39 rows to its file/, (all) => all.jobs[0].file.pop()],
    [
      'a second firing',
      'occurrences',
      /fired 2 times/,
      (all) => all.executions.push(occurrence(all)),
    ],
    [
      'a missed occurrence',
      'occurrences',
      /never fired/,
      (all) => remove(all.executions, occurrence(all)),
    ],
  ])('finds %s', (_, promise, finding, change) => {
    const changed = structuredClone(evidence);
    change(changed);
    expect(check(changed)[promise]).toContainEqual(expect.stringMatching(finding));
  });
});

it("keeps a launch queued while every launcher's disk is full", async () => {
  const { client, launchers } = stage;
  for (const { disk } of launchers) disk.fill();
  await eventually(async () =>
    expect(await stage.sql('SELECT FROM millrace.launcher WHERE draining')).toHaveLength(2),
  );
  const { executionId } = await client.tasks.launch({ name: 'work', whenFull: 'queue' });
  await eventually(() =>
    expect(evidence.heard.webhook).toContainEqual(expect.objectContaining({ executionId })),
  );
  expect(await client.executions.get(executionId)).toMatchObject({ state: 'queued' });
  for (const { disk } of launchers) disk.free();
  expect(await client.executions.wait(executionId)).toMatchObject({ state: 'completed' });
});

it('finds what happens when guards are taken out of the database', async () => {
  await stage.sql(`
    DROP INDEX millrace.execution_idempotency;
    CREATE FUNCTION chaos.discard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER untold BEFORE INSERT ON millrace.outbox FOR EACH ROW
      WHEN (NEW.body LIKE '%"state":"starting"%') EXECUTE FUNCTION chaos.discard();
    CREATE FUNCTION chaos.separate() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN NEW.data_source := NEW.execution_id; RETURN NEW; END';
    CREATE TRIGGER no_conflicts BEFORE INSERT ON millrace.lock FOR EACH ROW
      EXECUTE FUNCTION chaos.separate()`);
  const workload = await campaign.beginWork(2);
  await eventually(async () => {
    const { violations } = await campaign.judge(workload);
    expect(violations.launches).toContainEqual(expect.stringMatching(/has 2 executions/));
    expect(violations.events).toContainEqual(expect.stringMatching(/gave \[1,3,4\]/));
    expect(violations.locks).toContainEqual(expect.stringMatching(/found the year \d+ in use/));
  }, 240_000);
}, 300_000);
