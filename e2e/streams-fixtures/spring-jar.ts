import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { installOnce, javaTools, run } from '@millrace/testing';

const SOURCES = 'e2e/streams-fixtures/spring-app';

/** Our Spring Cloud Stream app, which Maven builds once for each state of its sources, and a Java for it. */
export async function springStreamJar(): Promise<{ uri: string; java: string }> {
  const { java, maven, home } = await installOnce('java-for-streams', async (folder) => {
    const { env, ...programs } = await javaTools(folder);
    return { ...programs, home: env.JAVA_HOME };
  });
  const hash = createHash('sha256');
  const files = readdirSync(SOURCES, { recursive: true, encoding: 'utf8' }).filter((file) =>
    file.includes('.'),
  );
  for (const file of files.sort()) hash.update(readFileSync(join(SOURCES, file)));
  const jar = resolve(`.cache/stream-app-${hash.digest('hex').slice(0, 12)}.jar`);
  if (!existsSync(jar)) {
    mkdirSync('.cache', { recursive: true });
    const folder = mkdtempSync(resolve('.cache/stream-app-'));
    cpSync(SOURCES, folder, { recursive: true });
    const env = { ...process.env, JAVA_HOME: home };
    await run(maven, ['--batch-mode', '--quiet', '-DskipTests', 'package'], { cwd: folder, env });
    renameSync(join(folder, 'target/stream-app.jar'), jar);
    rmSync(folder, { recursive: true });
  }
  return { uri: pathToFileURL(jar).href, java };
}
