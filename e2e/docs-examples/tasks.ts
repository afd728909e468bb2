import { eventually, query } from '@millrace/testing';
import { adapt } from './examples.js';
import type { Tour } from './reader.js';

export const TASK_TOURS: Record<string, Tour> = {
  'README.md': {
    'npm start': {
      cannotRun: 'CI is itself "npm test" in a new clone, and batch-example.spec.ts is the start',
    },
    async 'alias millrace'(code, reader) {
      const commands = adapt(code, {
        '/tmp/hello.sh': reader.path('hello.sh'),
        '--follow': '--follow || echo "code $?"',
      });
      expect(await reader.shell(commands)).toMatch(/Hello, --who=world[^]*code 3[^]*greet.*failed/);
    },
  },

  'docs/apps.md': {
    async './report.sh'(code, reader) {
      reader.script('report', 'true');
      expect(await reader.shell(`${code}millrace app list`)).toMatch(/billing.*1\.4\.0[^]*report/);
    },
    async 'task.billing.metadata'(code, reader) {
      await reader.shell(`millrace app import ${reader.write('apps.properties', code)} --force`);
      expect((await reader.client.manifests.export()).apps).toContainEqual(
        expect.objectContaining({
          metadataUri: 'maven://com.acme:billing:jar:metadata:1.4.0',
          bootVersion: '3',
        }),
      );
    },
    async '"groups"'(code, reader) {
      reader.write('report.json', code);
      const output = await reader.shell(`
        millrace app register report --uri ./report.sh --metadata-uri ./report.json --force
        millrace app info report`);
      expect(output).toMatch(/format.*csv or json/);
    },
  },

  'docs/tasks.md': {
    async 'task create nightly'(code, reader) {
      await reader.app('report', reader.script('report', 'printf "[%s]" "$@"'));
      expect(await reader.shell(code)).toContain('[--format=csv]');
    },
    async 'two words'(code, reader) {
      await reader.shell(code);
      expect((await reader.resultOf('nightly')).log).toBe(
        '[--format=csv][two words][{"exact": true}]',
      );
    },
    async 'secret:WAREHOUSE'(code, reader) {
      await reader.app('loader', reader.script('loader', 'echo "$DB_PASSWORD ${#DB_PASSWORD} $#"'));
      await reader.shell(code);
      expect((await reader.server.run({ name: 'load' })).log).toBe('****** 4 0\n');
    },
  },

  'docs/writing-tasks.md': {
    async '#!/bin/sh'(code, reader) {
      await reader.task('count', reader.write('count.sh', code));
      const args = [reader.write('two lines', 'a\nb\n')];
      const deploymentProps = { 'app.count.day': 'monday' };
      const { outputs } = await reader.server.run({ name: 'count', args, deploymentProps });
      expect(outputs).toEqual({ rows: '2' });
    },
    async currentTask(code, reader) {
      const feed = `${reader.server.url}/management/health`;
      await reader.task(
        'feed',
        reader.write('feed.ts', adapt(code, { 'https://example.com': feed })),
      );
      expect(await reader.server.run({ name: 'feed' })).toMatchObject({
        exitMessage: 'COMPLETED',
        outputs: { bytes: expect.stringMatching(/^[1-9]/) },
      });
    },
  },

  'docs/task-dsl.md': {
    async 'repair: clean-up'(definition, reader) {
      await reader.app('fetch', reader.script('fetch', 'exit 1'));
      for (const app of ['load', 'report', 'clean-up', 'alert']) await reader.app(app);
      await reader.client.tasks.create({ name: 'routed', definition });
      expect((await reader.server.run({ name: 'routed' })).state).toBe('failed');
      expect((await reader.resultOf('routed-alert')).state).toBe('completed');
    },
    async '150E'(code, reader) {
      const commands = '! millrace task create wrong --definition "fetch & load"';
      expect(await reader.shell(commands)).toContain(code);
    },
  },

  'docs/composed-tasks.md': {
    async 'task execution restart'(code, reader) {
      await reader.app('fetch', reader.script('fetch', 'echo file=a.csv > $MILLRACE_OUTPUTS_FILE'));
      await reader.app('load');
      const failed = reader.path('report-failed');
      await reader.app('report', reader.script('report', `! mkdir ${failed}`));
      const [create, launch, restart] = code.split('\n');
      await reader.shell(`${create}\n! ${launch}`);
      expect((await reader.resultOf('nightly-eu')).log).toBe('--file=a.csv\n');
      await reader.shell(adapt(restart, { 41: (await reader.resultOf('nightly')).executionId }));
      expect((await reader.resultOf('nightly')).state).toBe('completed');
    },
  },

  'docs/data-aware-tasks.md': {
    async 'lock list'(code, reader) {
      const go = reader.path('go');
      const body = `until [ -e ${go} ]; do sleep 0.05; done; echo $MILLRACE_INTERVAL`;
      await reader.task('rollup', reader.script('rollup', body));
      expect(await reader.shell(code)).toMatch(/sales.*2027-01-01.*2027-02-01/);
      reader.write('go', '');
      await reader.resultOf('rollup');
    },
    async 'schedule.previous-time'(code, reader) {
      await reader.shell(`${code}
        millrace task schedule create yearly --definitionName rollup --expression @yearly
        millrace task schedule backfill yearly --from 2020-01-01 --to 2020-01-01`);
      await eventually(async () =>
        expect((await reader.resultOf('rollup')).log).toMatch(/^2019-01-01T.*\/2020-01-01T/),
      );
    },
    async 'UPDATE rollups'(code, { shop }) {
      await query(shop, `CREATE TABLE rollups AS SELECT 'May' AS month, 0 AS total, 0 AS version`);
      await query(shop, code, [10, 2, 'May']);
      await query(shop, code, [99, 1, 'May']);
      expect(await query(shop, 'SELECT total FROM rollups')).toEqual([{ total: 10 }]);
    },
    async runTask(code, reader) {
      const rollUp = `async function rollUp() {
        rows = 7;
        while (!existsSync('${reader.path('asked')}')) await new Promise((go) => setTimeout(go, 20));
        return rows;
      }`;
      await reader.task('totals', reader.write('totals.ts', code + rollUp));
      const { executionId } = await reader.client.tasks.launch({
        name: 'totals',
        deploymentProps: {
          'deployer.*.data-source': 'sales',
          'deployer.*.interval': '2026/P1M',
          'deployer.*.ready-check': 'task',
          'deployer.*.context.inbox': reader.path('inbox'),
        },
      });
      reader.write('inbox/done', '');
      await eventually(async () =>
        expect(await reader.shell(`millrace lock list`)).toContain('2028-01-01'),
      );
      expect((await reader.client.executions.get(executionId)).state).toBe('running');
    },
    async 'execution query'(code, reader) {
      const [{ executionId }] = (await reader.client.executions.list({ name: 'totals' })).items;
      await eventually(async () =>
        expect(await reader.shell(adapt(code, { 12: executionId }))).toMatch(/"rows": ?7/),
      );
      reader.write('asked', '');
      expect((await reader.resultOf('totals')).state).toBe('completed');
    },
  },

  'docs/schedules.md': {
    async '$ millrace'(code, reader) {
      await reader.app('report');
      await reader.client.tasks.create({ name: 'nightly', definition: 'report' });
      const [, command, reply] = /^\$ ((?:.*\\\n)*.*\n)([^]*?) +\d{4}-/.exec(code);
      expect(await reader.shell(command)).toContain(reply);
    },
    async backfill(code, reader) {
      // A range must be in the past, whatever this machine's clock says.
      await reader.shell(adapt(code, { '2026-12': '2020-12' }));
      await eventually(async () => {
        const { items } = await reader.client.executions.list({
          correlationId: 'schedule:billing',
          state: ['completed'],
          size: 50,
        });
        expect(items.map((each) => each.appProperties.day)).toEqual(
          expect.arrayContaining(['2020-12-01', '2020-12-31']),
        );
      });
    },
  },

  'docs/rest-api.md': {
    async curl(code, reader) {
      await reader.app('report');
      await reader.client.tasks.create({ name: 'nightly', definition: 'report' });
      const { executionId } = await reader.server.run({ name: 'nightly' });
      const commands = adapt(code, {
        'localhost:9393': new URL(reader.server.url).host,
        '/1?': `/${executionId + 1}?`,
      });
      expect(await reader.shell(commands)).toMatch(/"2027-01-31"[^]*"state":"completed"/);
    },
    async _embedded(code, { server }) {
      expect(await (await server.fetch('/tasks/definitions/x')).json()).toMatchObject(
        JSON.parse(code),
      );
    },
    async idempotencyKey(body, reader) {
      const headers = { 'Content-Type': 'application/json' };
      const init = { method: 'POST', headers, body };
      expect((await reader.server.fetch('/tasks/executions/launch', init)).status).toBe(201);
      expect((await reader.resultOf('nightly')).log).toBe('--day=monday two words\n');
    },
    async MillraceClient(code, reader) {
      reader.script('report', 'echo reported');
      const file = reader.write('launch.ts', `${code}console.log(state);`);
      const env = { MILLRACE_URL: reader.server.url, MILLRACE_TOKEN: reader.server.token };
      expect(await reader.shell(`node ${file}`, env)).toBe('reported\ncompleted\n');
    },
  },

  'docs/shell.md': {
    async 'millrace:>'(code, reader) {
      reader.write('typed.txt', adapt(code, { 'millrace:> ': '' }));
      expect(await reader.shell('millrace shell typed.txt')).toMatch(/^\d\d:\d\d$/m);
    },
    async 'setup.txt'(code, reader) {
      reader.write('setup.txt', 'task validate clock');
      reader.write('apps.txt', `app register --name hi --uri ${reader.script('hi', 'true')}`);
      reader.write('tasks.txt', 'task create hello --definition hi');
      expect(await reader.shell(code)).toMatch(/clock is a valid[^]*'hello'[^]*clock is a valid/);
    },
  },
};
