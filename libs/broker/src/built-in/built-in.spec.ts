import { eventually, query } from '@millrace/testing';
import { brokerContract } from '../broker.contract.js';
import { holdInAnotherProcess } from '../fixtures/consumer-process.js';
import { brokerHarness, numbers, unique } from '../fixtures/harness.js';
import { transportContract } from '../nest/transport.contract.js';

describe('the built-in broker', () => {
  const harness = brokerHarness(() => undefined);
  brokerContract(harness);
  transportContract(harness);

  const group = 'billing';
  const stored = (destination) =>
    query(
      harness.database.url,
      `SELECT g.name, count(m.id)::int AS messages
       FROM millrace.queue_groups g LEFT JOIN millrace.queue_messages m ON m.group_id = g.id
       WHERE destination = $1 GROUP BY g.id`,
      [destination],
    );

  it('keeps nothing of unheard, handled or expired messages', async () => {
    const [destination, broker] = [unique(), await harness.connect()];
    await broker.publish([{ destination, body: 'unheard' }]);
    expect(await stored(destination)).toEqual([]);

    await broker.declareGroup(destination, group);
    await broker.publish([
      { destination, body: 'expires', ttlMs: 1 },
      { destination, body: 'waits' },
    ]);
    const left = (messages) => async () =>
      expect(await stored(destination)).toEqual([{ name: group, messages }]);
    await eventually(left(1));
    const { bodies } = await harness.collect({ destination, group });
    await eventually(left(0));
    expect(bodies).toEqual(['waits']);
  });

  it('keeps nothing for a listener that was killed', async () => {
    const destination = unique();
    const { child } = await holdInAnotherProcess(harness, { destination, group });
    expect(await stored(destination)).toHaveLength(2);
    child.kill('SIGKILL');
    await eventually(async () =>
      expect(await stored(destination)).toMatchObject([{ name: group }]),
    );
  });

  it('loses no message when its connections are cut while handlers run', async () => {
    const destination = unique();
    const { open, opened } = harness.gate();
    const { broker, bodies } = await harness.collect({ destination, group }, () => opened);
    const listener = await harness.collect({ destination });
    await broker.publish(numbers(300).map((body) => ({ destination, key: body, body })));
    await query(
      harness.database.url,
      `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
       WHERE datname = current_database() AND application_name = 'millrace'`,
    );
    open();
    await eventually(() => expect(new Set(bodies).size).toBe(300));
    await eventually(async () => {
      await broker.publish([{ destination, body: 'after' }]);
      expect(listener.bodies).toContain('after');
    });
  });
});
