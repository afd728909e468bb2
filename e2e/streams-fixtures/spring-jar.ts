import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { built, javaAndMaven } from '../fixtures/java-builds.js';

/** Our Spring Cloud Stream app, and a Java for it. */
export async function springStreamJar(): Promise<{ uri: string; java: string }> {
  const [{ java }, target] = await Promise.all([
    javaAndMaven(),
    built('spring-app', 'e2e/streams-fixtures'),
  ]);
  return { uri: pathToFileURL(join(target, 'stream-app.jar')).href, java };
}
