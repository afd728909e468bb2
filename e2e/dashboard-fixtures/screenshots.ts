// Pictures every page in both themes: `node tools/run.js e2e/dashboard-fixtures/screenshots.ts FOLDER`.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TestServer } from '@millrace/testing';
import { launchBrowser, logIn, settled } from './browser.js';
import { fillHistory } from './history.js';
import { setScene } from './scene.js';

const DRAWING_MS = 400;

const [folder = '.cache/screenshots'] = process.argv.slice(2);
const browser = await launchBrowser();
const server = await TestServer.start({ privateDatabase: true });
try {
  await fillHistory(server, 600, 7);
  const { pages } = await setScene(server);
  for (const colorScheme of ['light', 'dark'] as const) {
    const page = await logIn(browser, server, { colorScheme });
    for (const [name, path] of Object.entries(pages)) {
      await page.goto(path);
      await settled(page);
      await sleep(DRAWING_MS);
      await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
    }
  }
} finally {
  await browser.close();
  await server.stop();
}
