import { eventually, query, TestServer } from '@millrace/testing';
import type { Browser, Locator, Page } from 'playwright-core';
import {
  accessibilityFaults,
  launchBrowser,
  logIn,
  settled,
  watchForFaults,
} from './dashboard-fixtures/browser.js';
import { setScene } from './dashboard-fixtures/scene.js';

let browser: Browser;
let server: TestServer;
let scene: Awaited<ReturnType<typeof setScene>>;
let page: Page;
let faults: string[];

beforeAll(async () => {
  browser = await launchBrowser();
  server = await TestServer.start();
  scene = await setScene(server);
  page = await logIn(browser, server);
  faults = watchForFaults(page, server);
}, 600_000);
afterEach(() => expect(faults.splice(0)).toEqual([]));
afterAll(async () => {
  await browser?.close();
  await server?.stop();
});

type Scope = Page | Locator;
const see = (text: string | RegExp, scope: Scope = page) => scope.getByText(text).first().waitFor();
const button = (name: string, scope: Scope = page) =>
  scope.getByRole('button', { name, exact: true });
const dialog = () => page.getByRole('dialog');
const field = (label: string) =>
  dialog()
    .getByLabel(new RegExp(`^${label}( \\*)?$`))
    .first();
const row = (text: string | RegExp) => page.getByRole('row').filter({ hasText: text });
const node = (title: string) =>
  page.locator('.react-flow__node').filter({ has: page.getByText(title, { exact: true }) });
const seeState = (state: string) =>
  page.locator('h1 + .state', { hasText: new RegExp(`^${state}$`) }).waitFor();

async function submit(name: string) {
  await button(name, dialog()).click();
  await dialog().waitFor({ state: 'detached' });
}

it('logs in by the printed link once, then by token, and out again', async () => {
  const visitor = await browser.newPage();
  const [, link] = /Dashboard: (\S+)/.exec(server.process.stdout);
  await visitor.goto(link);
  await button('Log out', visitor).click();
  await visitor.getByLabel(/^Token/).waitFor();
  expect(visitor.url()).not.toContain('login=');
  await visitor.goto(link);
  await see('This login link has been used', visitor);
  expect(await accessibilityFaults(visitor)).toEqual([]);
  await visitor.getByLabel(/^Token/).fill(server.token);
  await visitor.keyboard.press('Enter');
  await see('What failed', visitor);
  await visitor.close();
});

it('has no fault of accessibility on any page, in either theme', async () => {
  const found = [];
  for (const [name, path] of Object.entries(scene.pages)) {
    await page.goto(path);
    for (const colorScheme of ['dark', 'light'] as const) {
      await page.emulateMedia({ colorScheme });
      await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
      await settled(page);
      const problems = [
        ...(await accessibilityFaults(
          page,
          colorScheme === 'dark' ? ['color-contrast'] : undefined,
        )),
        ...(await page.locator('main [role=alert]').allTextContents()),
      ];
      found.push(...problems.map((problem) => `${name}, ${colorScheme}: ${problem}`));
    }
  }
  expect(found).toEqual([]);
}, 300_000);

it('keeps the filters of executions in the address', async () => {
  await page.goto('executions');
  await page.getByLabel('Task', { exact: true }).fill('fetch-rates');
  await page.waitForURL(/name=fetch-rates/);
  await page.locator('label', { hasText: 'completed' }).click();
  await see('No execution matches');
  await page.goBack();
  await page.reload();
  await see('The rates service answered with status 503.', row('fetch-rates'));
  expect(await page.locator('tbody tr').count()).toBe(1);
});

it('marks a program that Millrace did not start as unsupervised', async () => {
  const [{ id }] = await query(
    server.databaseUrl,
    `INSERT INTO task_execution (task_execution_id, task_name, start_time)
     VALUES (nextval('task_seq'), 'outsider', localtimestamp) RETURNING task_execution_id AS id`,
  );
  await page.goto('executions?name=outsider');
  await see('unsupervised', row('outsider'));
  await page.goto('executions?name=fetch-rates');
  await see('failed', row('fetch-rates'));
  expect(await row('unsupervised').count()).toBe(0);
  await page.goto(`executions/${id}`);
  await see('Unsupervised');
});

it('says why an execution waits, and stops it only after asking', async () => {
  await page.goto(`executions/${scene.ids.waiter}`);
  await see(new RegExp(`Why it waits.*${scene.ids.holder}`));
  await button('Stop').click();
  await submit('Go back');
  expect((await server.client.executions.get(scene.ids.waiter)).state).toBe('queued');
  await button('Stop').click();
  await submit('Stop');
  await seeState('stopped');
});

it('offers a viewer no action', async () => {
  const { token } = await server.client.access.createToken({ name: 'viewer', roles: ['VIEW'] });
  const viewer = await logIn(browser, server, { token });
  for (const name of ['overview', 'tasks', 'schedule', 'job', 'dead-letters', 'streams'] as const) {
    await viewer.goto(scene.pages[name]);
    await settled(viewer);
    expect([name, await viewer.locator('main .mantine-Button-root').allTextContents()]).toEqual([
      name,
      [],
    ]);
  }
  await viewer.close();
});

describe('the morning after', () => {
  it('shows what failed and why, and restarts it in one click', async () => {
    await page.goto('.');
    await see('Row 1,204 has no customer number.', row('nightly-billing'));
    await see('The rates service answered with status 503.', row('fetch-rates'));
    scene.mend();
    await button('Restart', row('nightly-billing')).click();
    await see('completed', row('nightly-billing'));
    await row('nightly-billing').getByRole('link', { name: /^#/ }).click();
    await see('completed earlier', node('extract'));
  });

  it("opens a step's log from the graph, and restarts from that step", async () => {
    await node('load-orders').click();
    await see('Loading orders: part 6 of 6', page.getByRole('log'));
    await button('Restart from here').click();
    await submit('Restart');
    await node('load-orders').getByText('completed', { exact: true }).waitFor();
    await see('completed earlier', node('load-customers'));
    await seeState('completed');
  });

  it("shows a job's skipped items, and restarts the job", async () => {
    await page.goto(scene.pages.job);
    await page.getByRole('link', { name: 'load', exact: true }).click();
    await see('The total is not a number.', row('"id":1207'));
    await page.goBack();
    await button('Restart').click();
    await seeState('completed');
    await page.goto('jobs');
    await see(/^[\d.]+ m?s$/, row('completed'));
  });

  it('replays dead letters once their subscription is mended', async () => {
    await page.goto('subscriptions');
    await button('Edit', row('tell-the-chat')).click();
    await field('Action').selectOption('log');
    await submit('Save');
    await page.getByRole('link', { name: 'Dead letters' }).click();
    await button('Replay').click();
    await see('There are no dead letters.');
  });
});

it('registers an app, defines a task, and launches it from a form of its options', async () => {
  await page.goto('apps');
  await button('Register').click();
  await field('Name').fill('hello');
  await field('URI').fill('nonsense');
  await button('Register', dialog()).click();
  await see('nonsense', dialog().getByRole('alert'));
  expect(await accessibilityFaults(page)).toEqual([]);
  await field('URI').fill(`file://${server.file('hello.sh', '#!/bin/sh\necho hello')}`);
  await submit('Register');
  await see('hello.sh', row('hello'));

  await page.goto('designer');
  await page.getByLabel(/^Name/).fill('clock');
  await button('timestamp').click();
  await button('Save').click();
  await button('Launch').click();
  await field('format').fill("'the year' yyyy");
  await submit('Launch');
  await see(/the year \d{4}/, page.getByRole('log'));
  await page.getByRole('tab', { name: 'Properties' }).click();
  await see('This launch', row('format'));
});

it('follows a log of 100,000 lines as text, drawing only those in view', async () => {
  const gate = `${server.folder}/gate`;
  await server.script(
    'chatty',
    `seq -f 'line %.0f' 100000; until [ -e ${gate} ]; do sleep 0.05; done; echo '<img src=x> done'`,
  );
  const { executionId } = await server.client.tasks.launch({ name: 'chatty' });
  await page.goto(`executions/${executionId}`);
  const log = page.getByRole('log');
  await see('line 100000', log);
  await seeState('running');
  server.file('gate', '');
  await see('<img src=x> done', log);
  await seeState('completed');
  await page.getByLabel('Search the log').fill('LINE 4242');
  await see('1 of 11');
  await page.keyboard.press('Enter');
  await see('line 42420', log.locator('[aria-current=true]'));
  expect(await log.locator('[data-line]').count()).toBeLessThan(200);
});

describe('the designer', () => {
  const editor = () => page.getByRole('textbox', { name: 'Definition' });
  const seeText = (text: string) =>
    eventually(async () => expect(await editor().textContent()).toBe(text));
  async function replaceText(text: string) {
    await editor().press('ControlOrMeta+a');
    await editor().press('Delete');
    await page.keyboard.insertText(text);
  }
  const canvas = () => page.getByRole('region', { name: 'Graph' });
  const connect = (from: string, to: string) =>
    node(from).locator('.source').dragTo(node(to).locator('.target'), { steps: 4 });

  it('writes the text of what is dragged and connected', async () => {
    await page.goto('designer');
    await button('extract').dragTo(canvas(), { targetPosition: { x: 250, y: 200 }, steps: 4 });
    await button('alert').dragTo(canvas(), { targetPosition: { x: 460, y: 340 }, steps: 4 });
    await connect('START', 'extract');
    await connect('extract', 'END');
    await see('Node "alert" leads nowhere.');
    await connect('extract', 'alert');
    await connect('alert', 'END');
    await page.getByRole('group', { name: 'extract to alert' }).press('Enter');
    await page.getByLabel('Exit status').fill('FAILED');
    await seeText("extract 'FAILED'->alert");
    await see('FAILED', page.locator('.react-flow__edge.transition'));
    await node('alert').press('Enter');
    await page.keyboard.press('Delete');
    await seeText('extract');
  });

  it('draws what is typed, completes it, and marks errors in place', async () => {
    await replaceText('<extract || alert> && <report || ');
    await editor().pressSequentially('load-o');
    await page.getByRole('option', { name: 'load-orders' }).click();
    await page.locator('.cm-lintRange-error').waitFor();
    await editor().pressSequentially('> && nope');
    await see('nope', page.locator('.cm-lintRange-error'));
    await see('No task app named "nope" is registered.');
    await replaceText('<extract || alert> && <report || load-orders> && timestamp ');
    await editor().pressSequentially('--f');
    await page.getByRole('option', { name: '--format=' }).click();
    await editor().pressSequentially('yyyy');
    await node('SYNC').waitFor();
    await page.getByLabel(/^Name/).fill('drawn');
    await button('Save').click();
    await page.waitForURL(/tasks\/drawn$/);
    expect((await server.client.tasks.get('drawn')).dslText).toBe(
      '<extract || alert> && <report || load-orders> && timestamp --format=yyyy',
    );
  });
});

it('creates a schedule with its next firings in view, backfills and pauses it', async () => {
  await page.goto('schedules');
  await button('New schedule').click();
  await field('Name').fill('new-year');
  await field('Task').fill('report');
  await field('Cron expression').fill('15 4 1 1 *');
  await see(/-01-01 04:15/, dialog());
  await submit('Save');
  await button('Backfill').click();
  await field('First day').fill('2020-01-01');
  await field('Last day').fill('2021-06-30');
  await see('Runs: 2,', dialog());
  await submit('Backfill');
  await see('completed', row('2021-01-01 04:15'));
  await button('Pause').click();
  await seeState('paused');

  await eventually(async () => expect(await button('Cancel backfill').count()).toBe(0));
  await server.client.schedules.backfill('new-year', { from: '2022-01-01', to: '2022-01-01' });
  await button('Cancel backfill').click();
  await submit('Cancel backfill');
  await see('cancelled', row('2022-01-01 04:15'));
  await button('Cancel backfill').waitFor({ state: 'detached' });
});

it('scales a stream, shows its log, and rolls it back', async () => {
  await page.goto(scene.pages.stream);
  await button('Scale', row(/^log/)).click();
  await field('Instances').fill('2');
  await submit('Scale');
  await see('2 of 2 up', node('log'));
  await node('log').click();
  await page.getByRole('log').locator('[data-line]').first().waitFor();
  await button('Update').click();
  await field('Properties').fill('app.log.level=WARN');
  await submit('Update');
  await page.getByRole('tab', { name: 'History' }).click();
  await button('Roll back', row(/^1/)).click();
  await submit('Roll back');
  await eventually(async () =>
    expect((await server.client.streams.deployment('ticks')).properties).not.toHaveProperty([
      'app.log.level',
    ]),
  );
});

it('tails events, and carries on after a restart of the server', async () => {
  await page.goto('events');
  await see('Listening.');
  await server.run({ name: 'alert' });
  await see('alert', row('completed'));
  await page.getByRole('link', { name: 'Executions' }).click();
  await settled(page);
  await server.process.kill('SIGTERM');
  await see('reconnecting');
  await server.up();
  const { executionId } = await server.run({ name: 'alert' });
  await see('completed', row(`#${executionId}`));
});
