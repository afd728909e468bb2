import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { MillraceClient } from '@millrace/client';
import { run, type TestServer } from '@millrace/testing';
import type { AxeResults } from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';

const findChromium = () =>
  process.env.CHROMIUM_PATH ??
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => [join(folder, 'chromium'), join(folder, 'chromium-browser')])
    .find(existsSync);

async function installChromium() {
  if (process.getuid?.() !== 0)
    throw new Error(
      'Chromium is missing. Run "sudo apt-get install chromium", or set CHROMIUM_PATH.',
    );
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  const aptGet = (...args: string[]) =>
    run('apt-get', ['-qy', '-o', 'DPkg::Lock::Timeout=300', ...args], { env });
  await aptGet('update');
  await aptGet('install', '--no-install-recommends', 'chromium', 'fonts-dejavu-core');
  return findChromium();
}

/** Debian's Chromium, which is installed first if it is missing. */
export async function launchBrowser(): Promise<Browser> {
  const executablePath = findChromium() ?? (await installChromium());
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** A browser of its own, logged in by a link. */
export async function logIn(
  browser: Browser,
  server: TestServer,
  { token = server.token, ...options }: BrowserContextOptions & { token?: string } = {},
): Promise<Page> {
  const context = await browser.newContext({
    baseURL: `${server.url}/dashboard/`,
    viewport: { width: 1360, height: 900 },
    reducedMotion: 'reduce',
    ...options,
  });
  const page = await context.newPage();
  await page.goto(await new MillraceClient({ url: server.url, token }).dashboard.loginLink());
  await page.getByRole('heading', { name: 'Overview' }).waitFor();
  return page;
}

/** Collects uncaught errors, breaches of the page's policy, and requests that leave the server. */
export function watchForFaults(page: Page, server: TestServer): string[] {
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(String(error)));
  page.on('console', (message) => {
    // A refusal by the server is shown on the page, where the tests look for it.
    if (message.type() === 'error' && !/^Failed to load resource/.test(message.text()))
      faults.push(message.text());
  });
  page.on('request', (request) => {
    if (!request.url().startsWith(server.url)) faults.push(`Requested ${request.url()}`);
  });
  return faults;
}

/** Resolves once the page has its title and all of its data. */
export async function settled(page: Page): Promise<void> {
  await page.locator('main:has(h1):not(:has(.mantine-Skeleton-root))').waitFor();
}

const WCAG = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa'];

/** `rules` are axe's tags, or the names of its rules. */
export async function accessibilityFaults(page: Page, rules = WCAG): Promise<string[]> {
  if (!(await page.evaluate(`'axe' in window`)))
    await page.evaluate(readFileSync('node_modules/axe-core/axe.min.js', 'utf8'));
  // Colours are judged once they have stopped fading.
  await page.evaluate(
    'document.getAnimations().filter((each) => each instanceof CSSTransition).forEach((each) => each.finish())',
  );
  const { violations } = await page.evaluate<AxeResults>(
    `axe.run({ runOnly: ${JSON.stringify(rules)}, resultTypes: ['violations'], preload: false })`,
  );
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`);
}
