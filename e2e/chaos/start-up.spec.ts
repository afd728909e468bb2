import { createTestDatabase, eventually, Topology } from '@millrace/testing';
import { Database } from '@millrace/store';
import { FaultyProxy } from './proxy.js';

it('starts each service, though every statement loses its connection the first time', async () => {
  const databaseUrl = await createTestDatabase();
  // Each cut would make the migrations begin again.
  await (await Database.open(databaseUrl)).close();
  const topology = await Topology.plan({ profile: 'rabbitmq', databaseUrl });
  const proxies = [];
  try {
    await Promise.all(
      [...topology.services.values()].map(async (service) => {
        const proxy = await FaultyProxy.open(() => databaseUrl);
        proxies.push(proxy);
        const seen = new Set();
        proxy.cutsAt = (request) => {
          // PostgreSQL's messages Query and Parse begin with the statement, and no values.
          const beginning = request.toString('latin1', 0, 60);
          return /^[QP]/.test(beginning) && seen.size < seen.add(beginning).size;
        };
        service.env.MILLRACE_DATABASE_URL = proxy.reroute(databaseUrl);
        await service.start();
        await eventually(async () => expect(await service.health('readiness')).toBe(200));
        expect(seen.size).toBeGreaterThan(10);
      }),
    );
  } finally {
    await topology.stop();
    for (const proxy of proxies) proxy.close();
  }
});
