import type { TestServer } from '@millrace/testing';
import type { Page } from 'playwright-core';
import { launchBrowser, logIn, settled } from '../e2e/dashboard-fixtures/browser.js';
import { fillHistory } from '../e2e/dashboard-fixtures/history.js';
import { type Bench, elapsedMs, percentile } from './bench.js';
import { startMillrace } from './servers.js';

const EXECUTIONS = 1_000_000;
const DAYS = 90;
const FRAMES = 120;

/** How long each page takes to show its data, and how long a frame takes in a large graph and log. */
export default async function (bench: Bench): Promise<void> {
  const browser = await launchBrowser();
  bench.defer(() => browser.close());
  const server = await startMillrace(bench);
  async function measure(work: string, once: () => Promise<number>): Promise<void> {
    const values: number[] = [];
    while (values.length < bench.options.rounds) values.push(await once());
    bench.report({ work, unit: 'ms', values });
  }
  const { graph, log } = await runLargeTasks(server);
  const executions = bench.sized(EXECUTIONS);
  await fillHistory(server, executions, DAYS);
  const page = await logIn(browser, server);
  const open = async (path: string, sign: string): Promise<void> => {
    await page.goto(path, { waitUntil: 'commit' });
    // Playwright's own waiting looks too seldom to time by.
    await page.evaluate(
      `(async () => {
        while (!document.querySelector('${sign}')) {
          if (performance.now() > 60_000) throw new Error('${path} did not open');
          await new Promise(requestAnimationFrame);
        }
      })()`,
    );
  };
  const pages: Record<string, [string, string]> = {
    'the overview': ['.', 'tbody'],
    'all executions': ['executions', 'tbody'],
    'failed executions': ['executions?state=failed,lost', 'tbody'],
    'completed executions of a task': ['executions?state=completed&name=sync-crm', 'tbody'],
    tasks: ['tasks', 'tbody'],
    'the audit trail': ['audit', 'tbody'],
    'a log of 100,000 lines': [`executions/${log}`, '[data-line="100000"]'],
    'a run of 200 steps': [`executions/${graph}`, '.step[data-tone]'],
  };
  for (const [name, [path, sign]] of Object.entries(pages))
    await measure(`Dashboard, ${executions.toLocaleString('en')} executions: open ${name}`, () =>
      elapsedMs(() => open(path, sign)),
    );

  await settled(page);
  await measure('Dashboard: a frame while zooming 200 steps, p95', () =>
    slowFrame(
      page,
      `document.querySelector('.react-flow__pane').dispatchEvent(new WheelEvent('wheel',
        { bubbles: true, ctrlKey: true, view: window, clientX: 700, clientY: 500, deltaY: frame % 60 < 30 ? -20 : 20 }))`,
    ),
  );
  await open(`executions/${log}`, '[data-line="100000"]');
  await measure('Dashboard: a frame while scrolling 100,000 lines, p95', () =>
    slowFrame(page, `document.querySelector('.log').scrollTop -= 2000`),
  );
}

async function runLargeTasks(server: TestServer): Promise<{ graph: number; log: number }> {
  const split = (stage: number): string =>
    `<${Array.from({ length: 10 }, (_, branch) => `s${stage}-${branch}: nothing`).join(' || ')}>`;
  await server.client.tasks.create({
    name: 'wide',
    definition: Array.from({ length: 20 }, (_, stage) => split(stage)).join(' && '),
  });
  await server.script('chatty', "seq -f 'Order %.0f was read, checked and written' 100000");
  const [graph, log] = await Promise.all([
    server.run({ name: 'wide' }),
    server.run({ name: 'chatty' }),
  ]);
  return { graph: graph.executionId, log: log.executionId };
}

/** Runs a script in the page at each frame, and gives the 95th percentile of the time between frames. */
async function slowFrame(page: Page, script: string): Promise<number> {
  const gaps = await page.evaluate<number[]>(`(async () => {
    const gaps = [];
    let last = await new Promise(requestAnimationFrame);
    for (let frame = 0; frame < ${FRAMES}; frame++) {
      ${script};
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps;
  })()`);
  return percentile(gaps, 0.95);
}
