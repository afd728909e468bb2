import { randomBytes } from 'node:crypto';
import { MillraceError } from '@millrace/contracts';
import { eventually } from '@millrace/testing';
import { Controller, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { EventPattern, MessagePattern, Payload } from '@nestjs/microservices';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { failure, numbers, unique } from '../fixtures/harness.js';
import { BrokerClient, BrokerServer } from '../index.js';

export function transportContract(harness) {
  describe('the Nest transport', () => {
    let service, destination, broker, client, calls, errorsLogged;

    beforeEach(async () => {
      [service, destination, calls, errorsLogged] = [unique('shop'), unique(), [], []];
      broker = await harness.connect();
      client = new BrokerClient(broker);
    });

    async function startService() {
      @Controller()
      class Shop {
        @EventPattern(destination)
        async order(@Payload() { body }) {
          calls.push(`order ${body}`);
          throw failure('not-found');
        }

        @EventPattern(destination, { group: 'audit' })
        audit(@Payload() { body }) {
          calls.push(`audit ${body}`);
        }

        @MessagePattern(`${service}.echo`)
        echo(@Payload() payload) {
          calls.push(payload);
          return payload;
        }

        @MessagePattern(`${service}.fail`)
        fail(@Payload() kind) {
          calls.push(kind);
          throw kind ? failure(kind) : new TypeError('A bug');
        }
      }
      @Module({ controllers: [Shop] })
      class ShopModule {}

      const logger = { log() {}, warn() {}, error: (error) => errorsLogged.push(error) };
      const app = await NestFactory.create(ShopModule, new FastifyAdapter(), { logger });
      new BrokerServer(await harness.connect(), { group: 'shop' }).attachTo(app);
      harness.afterTest(() => app.close());
      await app.init();
      await app.startAllMicroservices();
    }

    it("gives each event handler its own group, and a handler's error to the retry logic", async () => {
      await startService();
      await broker.publish([{ destination, body: '1' }]);
      await eventually(async () => {
        expect(await broker.deadLetters.list({ destination, group: 'shop' }, 9)).toMatchObject([
          { reason: 'It is not-found.\nMend it.' },
        ]);
        expect(calls.toSorted()).toEqual(['audit 1', 'order 1']);
      });
      expect(errorsLogged).toEqual([]);
    });

    it('answers each of many requests from two clients, in plain JSON', async () => {
      await startService();
      const wire = await harness.collect({ destination: `millrace-${service}` });
      const clients = [client, new BrokerClient(await harness.connect())];
      const payloads = [...numbers(50).map((n) => ({ n })), null, undefined, 0, []];
      const replies = payloads.map((each, n) => clients[n % 2].request(`${service}.echo`, each));
      expect(await Promise.all(replies)).toEqual(payloads);
      await eventually(() => expect(wire.bodies).toContain('{"n":"7"}'));
    });

    it('carries megabytes each way', async () => {
      await startService();
      const large = randomBytes(4_000_000).toString('base64');
      expect((await client.request(`${service}.echo`, large)) === large).toBe(true);
    });

    it("throws the handler's error, after one attempt", async () => {
      await startService();
      const thrown = (kind) => client.request(`${service}.fail`, kind).catch((error) => error);
      expect(await thrown('conflict')).toBeInstanceOf(MillraceError);
      expect((await thrown('unavailable')).toJSON()).toEqual(failure('unavailable').toJSON());
      expect(errorsLogged).toEqual([]);
      expect(await thrown('')).toMatchObject({ kind: 'internal', message: 'A bug' });
      expect(errorsLogged).toHaveLength(1);
      expect(calls).toEqual(['conflict', 'unavailable', '']);
      await expect(client.request(`${service}.other`, 1)).rejects.toThrow(/No handler answers/);
    });

    it('answers a request sent before the service started, but not one that has expired', async () => {
      const early = client.request(`${service}.echo`, 'early');
      await expect(
        client.request(`${service}.echo`, 'expired', { timeoutMs: 500 }),
      ).rejects.toMatchObject({ kind: 'unavailable', message: expect.stringContaining(service) });
      await startService();
      expect(await early).toBe('early');
      await client.request(`${service}.echo`, 'last');
      expect(calls).toEqual(['early', 'last']);
    });
  });
}
