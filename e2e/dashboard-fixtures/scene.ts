import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually, type TestServer } from '@millrace/testing';

const IMPORT_JOB = `
// Uses millrace/batch.
import { existsSync } from 'node:fs';
import { chunkStep, defineJob, iterableReader, runJob, taskletStep } from '${pathToFileURL(resolve('dist/batch.js'))}';
const orders = Array.from({ length: 5000 }, (_, id) => ({ id, total: id % 1200 === 7 ? 'n/a' : id }));
await runJob(defineJob({
  name: 'import-orders',
  parameters: { day: 'string', mended: { type: 'string', identifying: false } },
  steps: ({ mended }) => [
    chunkStep({
      name: 'load',
      reader: iterableReader(() => orders),
      process(order) {
        if (order.total === 'n/a') throw new Error('The total is not a number.');
        return order;
      },
      writer: async () => {},
      skip: { limit: 10 },
    }),
    taskletStep({
      name: 'publish',
      run() {
        if (!existsSync(mended)) throw new Error('The warehouse refused the connection.');
      },
    }),
  ],
}));`;

/** A small installation after a night in which some things failed. They succeed once `mend` is called. */
export async function setScene(server: TestServer) {
  const { client } = server;
  const mended = `${server.folder}/mended`;
  const work = (what: string) =>
    `for part in 1 2 3 4 5 6; do echo "${what}: part $part of 6"; done; sleep 0.2`;
  const failing = (what: string, why: string) =>
    `${work(what)}\n[ -e ${mended} ] && exit\necho "ERROR ${why}" >&2; echo "${why}" > "$MILLRACE_EXIT_MESSAGE_FILE"; exit 2`;
  const scripts = {
    extract: `${work('Extracting')}; echo rows=48210 > "$MILLRACE_OUTPUTS_FILE"`,
    'load-orders': work('Loading orders'),
    'load-customers': failing('Loading customers', 'Row 1,204 has no customer number.'),
    report: work('Writing the report'),
    alert: work('Alerting'),
    'fetch-rates': failing('Fetching rates', 'The rates service answered with status 503.'),
    'compact-events': `echo Compacting; until [ -e ${mended} ]; do sleep 0.2; done`,
  };
  await Promise.all([
    ...Object.entries(scripts).map(([name, body]) => server.script(name, body)),
    server.script('import-orders', IMPORT_JOB, 'mjs'),
  ]);
  await client.tasks.create({
    name: 'nightly-billing',
    description: 'Bills the orders of the day',
    definition: "extract 'FAILED' -> alert && <load-orders || load-customers> && report",
  });
  await client.tasks.create({ name: 'load-csv', definition: 'csv-to-postgres --table=orders' });

  await client.events.subscriptions.create({
    name: 'tell-the-chat',
    states: ['failed'],
    taskNames: ['fetch-*'],
    maxAttempts: 1,
    // The server itself refuses the call, which leaves a dead letter.
    action: { type: 'webhook', url: `${server.url}/hooks/chat`, key: 'a-signing-key' },
  });
  await client.schedules.create({
    scheduleName: 'monthly-report',
    taskDefinitionName: 'report',
    expression: '30 2 1 * *',
    timeZone: 'Europe/Berlin',
  });
  await client.schedules.trigger('monthly-report');
  await client.streams.create({
    name: 'ticks',
    definition: 'time | log',
    description: 'A sign of life',
    deploy: true,
  });

  const locked = {
    name: 'compact-events',
    deploymentProps: { 'deployer.compact-events.data-source': 'events' },
  };
  const holder = await client.tasks.launch(locked);
  const waiter = await client.tasks.launch({ ...locked, whenFull: 'queue' });
  const [run, job, plain] = await Promise.all([
    server.run({ name: 'nightly-billing' }),
    server.run({ name: 'import-orders', args: ['day=2027-01-31', `mended=${mended}`] }),
    server.run({
      name: 'fetch-rates',
      deploymentProps: {
        'app.fetch-rates.currency': 'EUR',
        'deployer.fetch-rates.retries': '1',
        'deployer.fetch-rates.retry-backoff': '10ms',
      },
    }),
  ]);
  const [jobId = 0] = job.jobExecutionIds;
  const [step] = await client.jobs.steps(jobId);
  await client.streams.wait('ticks');
  await eventually(async () => {
    if (!(await client.events.deadLetters.groups()).some(({ count }) => count > 0))
      throw new Error('No dead letter yet');
  });

  return {
    ids: {
      run: run.executionId,
      plain: plain.executionId,
      job: jobId,
      holder: holder.executionId,
      waiter: waiter.executionId,
    },
    mend: () => server.file('mended', ''),
    /** The address of each page. */
    pages: {
      overview: '.',
      executions: 'executions',
      execution: `executions/${plain.executionId}`,
      properties: `executions/${plain.executionId}?tab=properties`,
      'composed-run': `executions/${run.executionId}`,
      jobs: 'jobs',
      job: `jobs/${jobId}`,
      step: `jobs/${jobId}/steps/${step?.stepExecution.id}`,
      tasks: 'tasks',
      task: 'tasks/nightly-billing',
      designer: 'tasks/nightly-billing/edit',
      apps: 'apps',
      app: 'apps/task/csv-to-postgres',
      schedules: 'schedules',
      schedule: 'schedules/monthly-report',
      streams: 'streams',
      stream: 'streams/ticks',
      subscriptions: 'subscriptions',
      events: 'events',
      'dead-letters': 'dead-letters',
      locks: 'locks',
      audit: 'audit',
    },
  };
}
