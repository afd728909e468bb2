import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { InstanceStatusResource } from '@millrace/client';
import { eventually, type TestServer } from '@millrace/testing';

/** What the stream tests do again and again, on whichever server is current. */
export function streamDriver(server: () => TestServer) {
  const driver = {
    get streams() {
      return server().client.streams;
    },

    /** Creates a stream with a new name, and waits until it runs. */
    async deploy(definition: string, properties: Record<string, string> = {}) {
      const name = `s${randomBytes(4).toString('hex')}`;
      await driver.streams.create({ name, definition, deploy: true, properties });
      await driver.deployed(name);
      return name;
    },

    deployed: (name: string) =>
      eventually(async () => {
        const { status, statusDescription } = await driver.streams.wait(name, 10);
        if (status !== 'deployed')
          throw new Error(
            `${statusDescription}\n${JSON.stringify(await driver.streams.logs(name)).slice(-6000)}`,
          );
      }, 100_000),

    async instances(name: string, label: string): Promise<InstanceStatusResource[]> {
      const app = (await driver.streams.runtimeApps()).find(
        ({ deploymentId }) => deploymentId === `${name}.${label}`,
      );
      return app?.instances._embedded.appInstanceStatusResourceList ?? [];
    },

    /** Posts to the stream's `http` source, one body after another, and returns the statuses. */
    async post(name: string, bodies: string[], headers: Record<string, string> = {}) {
      const [source] = await driver.instances(name, 'http');
      const statuses = [];
      for (const body of bodies)
        statuses.push(
          (await fetch(source?.attributes.url ?? '', { method: 'POST', body, headers })).status,
        );
      return statuses;
    },

    folder() {
      const path = join(server().folder, randomBytes(4).toString('hex'));
      mkdirSync(path);
      return path;
    },

    /** A file sink, and what it has written. */
    output() {
      const folder = driver.folder();
      const file = join(folder, 'file-consumer');
      const lines = () =>
        existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
      return { sink: `out: file --directory=${folder}`, lines };
    },

    /** Registers a program that uses `millrace/stream`. */
    async register(type: 'source' | 'processor' | 'sink', name: string, body: string) {
      const library = pathToFileURL(resolve('dist/stream.js')).href;
      const path = server().file(
        `${name}.mjs`,
        `import { ${type}, withHeaders } from '${library}';\n${body}`,
      );
      await server().client.apps.register({ type, name, uri: pathToFileURL(path).href });
    },
  };
  return driver;
}
