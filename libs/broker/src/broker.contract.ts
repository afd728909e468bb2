import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '@millrace/testing';
import { holdInAnotherProcess } from './fixtures/consumer-process.js';
import { failure, numbers, unique } from './fixtures/harness.js';

const quickly = { backOffInitialInterval: 5, backOffMaxInterval: 20 };

export function brokerContract(harness, { largestBody = 16 * 2 ** 20 } = {}) {
  const { connect, collect } = harness;
  let destination, group, publisher;
  const send = (bodies, keyOf?) =>
    publisher.publish(bodies.map((body) => ({ destination, body, key: keyOf?.(body) })));

  beforeEach(async () => {
    [destination, group] = [unique(), unique('billing')];
    publisher = await connect();
  });

  describe('delivery', () => {
    it('carries bytes, keys and headers unchanged', async () => {
      const { messages } = await collect({ destination, group });
      const body = Buffer.from([0, 255, 10, 200]);
      const headers = { contentType: 'image/png', note: `é\0'"\\`, quoted: '"x"' };
      await publisher.publish([
        { destination, key: "ü\0'", body, headers },
        { destination, body: '' },
      ]);
      await eventually(() => expect(messages).toHaveLength(2));
      const identity = expect.any(String);
      expect(messages).toContainEqual({ destination, key: "ü\0'", body, headers, identity });
      expect(messages).toContainEqual({
        destination,
        key: null,
        body: Buffer.alloc(0),
        headers: { contentType: 'application/json' },
        identity,
      });
      expect(publisher.connected).toBe(true);
    });

    it('gives each group and each listener a copy, and shares it among members', async () => {
      const [a, b, audit, ...listeners] = await Promise.all(
        [group, group, 'audit', undefined, undefined].map((group) =>
          collect({ destination, group }),
        ),
      );
      expect(a.subscription.listening).toBe(true);
      await send(numbers(200));
      await eventually(() => {
        for (const bodies of [[...a.bodies, ...b.bodies], audit.bodies])
          expect([...new Set(bodies)].sort()).toEqual(numbers(200).sort());
        for (const { bodies } of listeners) expect(bodies.toSorted()).toEqual(numbers(200).sort());
      });
      expect(a.bodies.length + b.bodies.length).toBe(200);
      expect(new Set(audit.messages.map(({ identity }) => identity)).size).toBe(200);
    });

    it('keeps messages for a declared group, and none for a listener that comes later', async () => {
      await publisher.declareGroup(destination, group);
      await send(['early']);
      const listener = await collect({ destination });
      const member = await collect({ destination, group });
      await send(['late']);
      await eventually(() => expect(member.bodies.toSorted()).toEqual(['early', 'late']));
      await eventually(() => expect(listener.bodies).toEqual(['late']));
    });

    it('keeps the order of each key across the members of a group', async () => {
      const handled = new Map(numbers(7).map((key) => [key, []]));
      const options = { destination, group, prefetch: 10, orderAcrossMembers: true };
      const handler = async ({ key, body }) => {
        await sleep((Number(body) * 7) % 5);
        handled.get(key).push(String(body));
      };
      await Promise.all([collect(options, handler), collect(options, handler)]);
      const keyOf = (body) => String(body % 7);
      await send(numbers(210), keyOf);
      await eventually(() => expect([...handled.values()].flat()).toHaveLength(210));
      for (const [key, bodies] of handled)
        expect(bodies).toEqual(numbers(210).filter((body) => keyOf(body) === key));
    });

    it('runs as many handlers at once as the prefetch allows, and no more', async () => {
      const { open, opened } = harness.gate();
      let started = 0;
      const { bodies } = await collect({ destination, group, prefetch: 300 }, () => {
        started++;
        return opened;
      });
      await send(numbers(700), (body) => (body % 2 ? body : null));
      await eventually(() => expect(started).toBe(300));
      await sleep(300);
      expect(started).toBe(300);
      open();
      await eventually(() => expect(bodies).toHaveLength(700));
    });

    it('goes on with other messages while one handler is slow', async () => {
      const { opened } = harness.gate();
      const { bodies } = await collect({ destination, group, prefetch: 5 }, async ({ body }) => {
        if (String(body) === 'slow') await opened;
      });
      await send(['slow']);
      for (const body of numbers(20)) await send([body]);
      await eventually(() => expect(bodies).toHaveLength(20));
    });

    it('finishes running handlers on closing, and leaves the rest to the next member', async () => {
      const { open, opened } = harness.gate();
      let started = false;
      const first = await collect({ destination, group }, () => ((started = true), opened));
      await send(numbers(5), () => 'one key');
      await eventually(() => expect(started).toBe(true));
      const closed = first.subscription.close();
      open();
      await closed;
      const second = await collect({ destination, group });
      await eventually(() => expect(second.bodies).toEqual(['1', '2', '3', '4']));
      expect(first.bodies).toEqual(['0']);
    });

    it('delivers an unacknowledged message again with the same identity', async () => {
      let identity;
      const first = await collect({ destination, group }, async (message) => {
        identity = message.identity;
        throw failure('unavailable');
      });
      await send(['again']);
      await eventually(() => expect(identity).toBeDefined());
      await first.broker.close();
      const { messages } = await collect({ destination, group });
      await eventually(() => expect(messages).toMatchObject([{ identity }]));
    });

    it.each(['SIGKILL', 'SIGSTOP'])('takes over from a member after its %s', async (signal) => {
      const { child, identity } = await holdInAnotherProcess(harness, { destination, group });
      await send(['next'], () => 'k');
      child.kill(signal);
      const { messages } = await collect({ destination, group, orderAcrossMembers: true });
      await eventually(() =>
        expect(messages).toMatchObject([{ identity }, { body: Buffer.from('next') }]),
      );
    });

    it('keeps the destinations of one group apart', async () => {
      const other = unique();
      const [a, b] = await Promise.all([
        collect({ destination, group }),
        collect({ destination: other, group }),
      ]);
      await publisher.publish([
        { destination, body: 'a' },
        { destination: other, body: 'b' },
      ]);
      await eventually(() => expect([a.bodies, b.bodies]).toEqual([['a'], ['b']]));
    });

    it('starts a group from now when asked, and only the first time', async () => {
      await send(['history']);
      await publisher.declareGroup(destination, group, { fromNow: true });
      await send(['news']);
      await publisher.declareGroup(destination, group, { fromNow: true });
      const { bodies } = await collect({ destination, group });
      await eventually(() => expect(bodies).toEqual(['news']));
    });

    it('publishes a batch that is larger than any one message may be', async () => {
      const { bodies } = await collect({ destination, group });
      const large = numbers(40).map((n) => n.padEnd(500_000, '.'));
      await send(large, () => 'k');
      await eventually(() => expect(bodies.length).toBe(40));
      expect(bodies.map((body) => parseInt(body))).toEqual(numbers(40).map(Number));
    });

    it.each([
      ['an empty destination', { destination: '' }, 'invalid'],
      ['a destination of 201 bytes', { destination: 'x'.repeat(201) }, 'invalid'],
    ])('refuses %s', async (_what, fault, kind) => {
      const published = publisher.publish([{ destination, body: '', ...fault }]);
      await expect(published).rejects.toMatchObject({ kind });
    });
  });

  it('carries a message that is at every limit, also as a dead letter, and none past one', async () => {
    const of = { destination: destination.padEnd(199 - group.length, 'x'), group };
    const headers = { contentType: 'text/plain', note: '' };
    headers.note = 'x'.repeat(32 * 1024 - JSON.stringify(['k', headers]).length);
    const body = Buffer.alloc(largestBody, 'x');
    const largest = { destination: of.destination, key: 'k', headers, body };
    const handler = jest.fn().mockRejectedValueOnce(failure('invalid', 'é'.repeat(50_000)));
    const { messages } = await collect(of, handler);
    await publisher.publish([largest]);
    await eventually(async () => expect(await publisher.deadLetters.count(of)).toBe(1));
    await publisher.deadLetters.replay(of);
    await eventually(() => expect(messages.length).toBe(1));
    expect([messages[0].headers, messages[0].body.equals(body)]).toEqual([headers, true]);

    await expect(publisher.declareGroup(of.destination, `${group}x`)).rejects.toThrow('cannot use');
    for (const more of [{ key: 'kk' }, { body: Buffer.alloc(largestBody + 1) }])
      await expect(publisher.publish([{ ...largest, ...more }])).rejects.toThrow('too large');
  });

  describe('failures', () => {
    const deadLetters = () => publisher.deadLetters.list({ destination, group }, 100);

    it('tries three times, holding back the key, and then keeps a dead letter', async () => {
      const attempts = [];
      await collect({ destination, group, ...quickly }, async ({ body }) => {
        attempts.push(String(body));
        if (String(body) === 'bad') throw new Error('It broke \0 é');
      });
      await publisher.publish([
        { destination, key: 'k', body: 'bad', headers: { trace: '7' } },
        { destination, key: 'k', body: 'good' },
      ]);
      await eventually(() => expect(attempts).toEqual(['bad', 'bad', 'bad', 'good']));
      expect(await deadLetters()).toEqual([
        {
          destination,
          key: 'k',
          body: Buffer.from('bad'),
          headers: { contentType: 'application/json', trace: '7' },
          reason: 'It broke \0 é',
        },
      ]);
    });

    it('does not retry a message that is to blame', async () => {
      const handler = jest.fn().mockRejectedValueOnce(failure('invalid'));
      const { bodies } = await collect({ destination, group }, handler);
      await send(['bad', 'good'], () => 'k');
      await eventually(() => expect(bodies).toEqual(['good']));
      expect(await deadLetters()).toMatchObject([{ reason: 'It is invalid.\nMend it.' }]);
    });

    it.each([
      ['a service', failure('unavailable')],
      ['the database', Object.assign(new Error('shutting down'), { code: '57P01' })],
    ])('outlasts an outage of %s', async (_what, error) => {
      let attempts = 0;
      const { bodies } = await collect({ destination, group, ...quickly }, async () => {
        if (++attempts < 10) throw error;
      });
      await send(['patient']);
      await eventually(() => expect(bodies).toEqual(['patient']));
      expect(await deadLetters()).toEqual([]);
    });

    it('logs and drops what a listener cannot handle', async () => {
      const handler = jest.fn().mockRejectedValueOnce(failure('invalid'));
      const { bodies } = await collect({ destination }, handler);
      await send(['bad', 'good'], () => 'k');
      await eventually(() => expect(bodies).toEqual(['good']));
      expect(harness.logged).toContainEqual(expect.stringContaining('was dropped: It is invalid'));
    });

    it('lists dead letters in place, replays them to their group alone, and purges them', async () => {
      const of = { destination, group };
      const { deadLetters } = publisher;
      expect([await deadLetters.count(of), await deadLetters.replay(of)]).toEqual([0, 0]);
      let mended = [];
      const member = await collect(of, async ({ body }) => {
        if (!mended.includes(String(body))) throw failure('invalid');
      });
      const other = await collect({ destination, group: 'audit' });
      await send(numbers(3), () => 'k');
      await eventually(async () => expect(await deadLetters.count(of)).toBe(3));
      for (let look = 0; look < 2; look++)
        expect((await deadLetters.list(of, 2)).map(({ body }) => `${body}`)).toEqual(['0', '1']);

      mended = ['0', '2'];
      expect(await deadLetters.replay(of)).toBe(3);
      await eventually(() => expect(member.bodies).toEqual(['0', '2']));
      expect(member.messages[0].headers).toEqual({ contentType: 'application/json' });
      expect(member.messages[0].key).toBe('k');
      expect(await deadLetters.purge(of)).toBe(1);
      expect([await deadLetters.count(of), await deadLetters.list(of, 9)]).toEqual([0, []]);

      await send(['last'], () => 'k');
      await eventually(() => expect(other.bodies).toEqual([...numbers(3), 'last']));
    });

    it('forgets the dead letters of a deleted group', async () => {
      const of = { destination, group };
      const { subscription } = await collect(of, () => Promise.reject(failure('invalid')));
      await send(['bad']);
      await eventually(async () => expect(await publisher.deadLetters.count(of)).toBe(1));
      await subscription.close();
      await publisher.deleteGroup(destination, group);
      await eventually(async () => expect(await publisher.deadLetters.count(of)).toBe(0));
      await publisher.deleteGroup(destination, 'never-existed');
    });
  });
}
