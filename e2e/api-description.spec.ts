import { eventually, TestServer } from '@millrace/testing';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { listen } from './fixtures/observe.js';

const DESTINATIONS = [
  'task-events',
  'job-execution-events',
  'step-execution-events',
  'dead-letter-events',
];

let server, openApi, asyncApi, listeners, values;
const ajv = addFormats(new Ajv({ strict: false, allErrors: true }));
const problems = (schema, data) => {
  const validate = ajv.compile({ ...schema, components: openApi.components });
  return validate(data)
    ? []
    : validate.errors.map(({ instancePath, message }) => `${instancePath} ${message}`);
};
const send = (method, path, body) =>
  server.fetch(path, {
    method,
    body: JSON.stringify(body),
    headers: { 'Content-Type': 'application/json' },
  });

beforeAll(async () => {
  server = await TestServer.start();
  [openApi, asyncApi] = await Promise.all(
    ['/openapi.json', '/asyncapi.json'].map(async (path) => (await server.fetch(path)).json()),
  );
  listeners = await Promise.all(
    DESTINATIONS.map((destination) => listen(server.databaseUrl, destination)),
  );
  await server.script('flaky', 'echo key=value > "$MILLRACE_OUTPUTS_FILE"; exit 1');
  await server.client.tasks.create({
    name: 'sample',
    definition: 'timestamp --format=yyyy && flaky',
  });
  const run = await server.run({
    name: 'sample',
    deploymentProps: { 'deployer.flaky.retries': '1', 'deployer.flaky.retry-backoff': '1ms' },
  });
  await send('POST', '/tasks/schedules', {
    scheduleName: 'sample',
    taskDefinitionName: 'sample',
    properties: 'scheduler.cron.expression=0 0 1 1 *',
  });
  await send('POST', '/tasks/schedules/sample/trigger', {});
  await send('POST', '/events/task-launch-requests', {
    body: '{"name":"nobody","correlationId":"x"}',
  });
  await server.client.access.createToken({ name: 'sample', roles: ['VIEW'] });
  const job = await (await server.fetch(`/jobs/executions/${run.jobExecutionIds[0]}`)).json();
  values = (path) => ({
    name: path.startsWith('/apps') ? 'timestamp' : 'sample',
    type: 'task',
    version: 'built-in',
    taskDefinitionName: 'sample',
    id: path.startsWith('/jobs/instances')
      ? job.jobId
      : path.startsWith('/jobs')
        ? job.executionId
        : run.executionId,
    stepId: job.jobExecution.stepExecutions[0].id,
    externalId: run.externalExecutionId,
    destination: 'task-launch-requests',
    group: 'millrace',
  });
});
afterAll(async () => {
  await Promise.all(listeners.map(({ close }) => close()));
  await server.stop();
});

it('describes the real reply, or refusal, of every route that reads', async () => {
  let described = 0;
  for (const [path, { get }] of Object.entries(openApi.paths).filter(
    ([, { get }]) => get?.responses[200]?.content,
  )) {
    const query = get.parameters
      .filter((each) => each.in === 'query' && each.required)
      .map(({ name }) => `${name}=sample`);
    const response = await server.fetch(
      `${path.replace(/\{(\w+)\}/g, (_, name) => values(path)[name] ?? 1)}?${query.join('&')}`,
    );
    const { schema } = (get.responses[response.status] ?? get.responses.default).content[
      'application/json'
    ];
    expect([path, problems(schema, await response.json())]).toEqual([path, []]);
    if (response.ok) described++;
  }
  expect(described).toBeGreaterThan(35);
});

it.each([
  [
    '/tasks/executions/launch',
    { name: 'flaky', args: ['x'], whenFull: 'queue' },
    { name: 'flaky', args: 'x' },
  ],
  ['/tasks/executions/launch', [{ name: 'flaky' }, { name: 'nobody' }], [{}]],
  [
    '/tasks/definitions',
    { name: 'second', definition: 'timestamp', properties: { 'app.timestamp.format': 'yy' } },
    { name: 'third' },
  ],
  ['/security/tokens', { name: 'second', roles: ['VIEW'] }, { name: 'no spaces', roles: ['VIEW'] }],
])('agrees with the server on what POST %s takes and gives', async (path, good, bad) => {
  const { requestBody, responses } = openApi.paths[path].post;
  const { schema } = requestBody.content['application/json'];
  const [accepted, refused] = [await send('POST', path, good), await send('POST', path, bad)];
  expect([accepted.ok, problems(schema, good)]).toEqual([true, []]);
  expect(
    problems(responses[accepted.status].content['application/json'].schema, await accepted.json()),
  ).toEqual([]);
  expect([refused.status, problems(schema, bad).length > 0]).toEqual([400, true]);
});

it.each(DESTINATIONS)('describes the real messages on %s', async (destination) => {
  const { events } = listeners[DESTINATIONS.indexOf(destination)];
  await eventually(() => expect(events).not.toEqual([]));
  const { payload } = asyncApi.channels[destination].messages.message;
  expect(events.flatMap((event) => problems(payload, event))).toEqual([]);
  expect(problems(payload, {})).not.toEqual([]);
});
