import { MillraceError } from '@millrace/contracts';
import { addToOutbox, Database } from '@millrace/store';
import { createTestDatabase, eventually } from '@millrace/testing';
import { OutboxRelay } from './outbox-relay.js';

it('drops only what can never be sent, and keeps in order what the broker forbids for now', async () => {
  const database = await Database.open(await createTestDatabase());
  const published = [];
  let forbidden = 'closed';
  const refusal = (kind) => new MillraceError('REFUSED', { kind, message: kind });
  const broker = {
    async publish(messages) {
      if (messages.some(({ destination }) => destination === forbidden)) throw refusal('forbidden');
      if (messages.some(({ body }) => body === 'huge')) throw refusal('too-large');
      published.push(...messages.map(({ body }) => body));
    },
  };
  const startRelay = () => new OutboxRelay({ database, log: () => undefined }, broker);
  const add = (destination, ...bodies) =>
    addToOutbox(
      database.pool,
      bodies.map((body) => ({ destination, key: 'k', body })),
    );

  await add('closed', 'c1', 'c2');
  await add('open', 'o1', 'huge', 'o2');
  let relay = startRelay();
  try {
    await eventually(() => expect(published).toEqual(['o1', 'o2']));
    await relay.close();
    forbidden = undefined;
    relay = startRelay();
    await eventually(() => expect(published).toEqual(['o1', 'o2', 'c1', 'c2']));
  } finally {
    await relay.close();
    await database.close();
  }
});
