import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { deployerProperties } from '@millrace/task';
import { run, TestServer } from '@millrace/testing';

let server;
beforeAll(async () => (server = await TestServer.start()));
afterAll(() => server.stop());

/** Compiles a class that prints a word, and returns its folder. */
async function compile(word) {
  const folder = join(server.folder, word);
  mkdirSync(folder);
  writeFileSync(
    join(folder, 'Main.java'),
    `public class Main { public static void main(String[] args) { System.out.print("${word}"); } }`,
  );
  await run('javac', ['Main.java'], { cwd: folder });
  return folder;
}

it("puts a classpath prefix before a jar's own classes", async () => {
  const [own, classpathPrefix] = await Promise.all([compile('original'), compile('patched')]);
  await run('jar', ['cfe', 'app.jar', 'Main', 'Main.class'], { cwd: own });
  const uri = pathToFileURL(join(own, 'app.jar')).href;
  await server.client.apps.register({ type: 'task', name: 'app', uri });
  await server.client.tasks.create({ name: 'app', definition: 'app' });

  expect((await server.run({ name: 'app' })).log).toBe('original');
  const deploymentProps = deployerProperties('app', { classpathPrefix });
  expect((await server.run({ name: 'app', deploymentProps })).log).toBe('patched');
});
