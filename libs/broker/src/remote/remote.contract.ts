import { inspect } from 'node:util';
import { eventually } from '@millrace/testing';
import { numbers, unique } from '../fixtures/harness.js';

/** What a broker that is a server of its own owes beyond the common contract. */
export function remoteContract(harness, server) {
  describe('logins', () => {
    const changed = (change) => Object.assign(new URL(server().secureUrl), change).href;

    it('carries messages over TLS with a password', async () => {
      const [destination, broker] = [unique(), await harness.connect(server().secureUrl)];
      const handler = jest.fn();
      await broker.subscribe({ destination, group: unique() }, handler);
      await broker.publish([{ destination, body: 'private' }]);
      await eventually(() => expect(handler).toHaveBeenCalledTimes(1));
    });

    it('names the user, and not the password, when the login is refused', async () => {
      const error = await harness.connect(changed({ password: 'hunter2' })).catch((each) => each);
      expect(error.message).toContain('refused the login of "millrace"');
      expect(inspect([error, harness.logged], { depth: 9 })).not.toContain('hunter2');
    });

    it('does not trust a certificate from an unknown authority', async () => {
      const url = server().secureUrl.replace(/ca=[^&]+/, '');
      await expect(harness.connect(url)).rejects.toMatchObject({ code: 'BROKER_NOT_TRUSTED' });
    });
  });

  describe('outages', () => {
    it('delivers every confirmed message after the broker is killed and returns', async () => {
      const [destination, group] = [unique(), unique()];
      const { open, opened } = harness.gate();
      const member = await harness.collect({ destination, group }, () => opened);
      const listener = await harness.collect({ destination });
      const { broker } = member;
      await broker.publish(numbers(300).map((body) => ({ destination, key: body, body })));

      await server().kill();
      open();
      await eventually(() => expect(broker.connected).toBe(false));
      await expect(broker.publish([{ destination, body: 'refused' }])).rejects.toMatchObject({
        kind: 'unavailable',
      });

      await server().restart();
      await eventually(() => expect(new Set(member.bodies)).toEqual(new Set(numbers(300))));
      await eventually(() => expect(listener.subscription.listening).toBe(true));
      await broker.publish([{ destination, body: 'after' }]);
      for (const { bodies } of [member, listener])
        await eventually(() => expect(bodies).toContain('after'));
      expect(broker.connected).toBe(true);
      expect(harness.logged).toContainEqual(expect.stringContaining('is connected again'));
    });

    it('starts while the broker is down, and catches up with what was asked of it', async () => {
      const [destination, group, declared] = [unique(), unique(), unique()];
      await server().kill();
      const { broker, bodies, subscription } = await harness.collect({ destination, group });
      await broker.declareGroup(destination, group);
      await broker.declareGroup(destination, declared);
      expect([broker.connected, subscription.listening]).toEqual([false, false]);

      await server().restart();
      await eventually(() => broker.publish([{ destination, body: 'first' }]));
      const late = await harness.collect({ destination, group: declared });
      await eventually(() => expect([bodies, late.bodies]).toEqual([['first'], ['first']]));
    });
  });
}
