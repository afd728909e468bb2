// In the order in which they are sent: later ones count on what earlier ones made.

function multipart(fields) {
  const form = new FormData();
  for (const field of Object.entries(fields)) form.append(...field);
  return form;
}

export const connecting = [
  'GET /',
  'GET /about',
  'GET /security/info',
  'GET /management/health',
  'GET /management/info',
  'GET /nowhere',
  'PATCH /apps',
];

export const apps = (uri) => [
  ['POST /apps/task/fix-job/1.0', { uri }],
  ['POST /apps/task/fix-job/1.0', { uri }],
  ['POST /apps/task/fix-job/1.0', { uri, force: 'true' }],
  ['POST /apps/task/fix-other', { uri: 'file:/opt/other-1.0.jar' }],
  ['POST /apps/task/fix-other', { uri: 'file:/opt/other-2.0.jar' }],
  ['POST /apps/task/fix-other', { uri: 'file:/opt/unrelated-3.0.jar' }],
  ['POST /apps/task/fix:colon', { uri: 'file:/opt/other-1.0.jar' }],
  ['POST /apps/nonsense/fix', { uri }],
  'POST /apps/task/fix-no-uri',
  ['POST /apps/task/fix-other', multipart({ uri: 'file:/opt/other-1.5.jar' })],
  ['POST /apps', { apps: 'task.fix-imported=file:/opt/imported-1.2.jar' }],
  ['POST /apps', { apps: 'nonsense=file:/opt/imported-1.2.jar' }],
  'PUT /apps/task/fix-other/2.0',
  'PUT /apps/task/fix-other/9.0',
  'GET /apps?search=fix&sort=name,desc&sort=version',
  'GET /apps?search=FIX&type=task&sort=name&sort=version&size=2&page=1',
  'GET /apps?search=fix&sort=name&sort=version&size=0&page=-1',
  'GET /apps?search=fix&sort=name&sort=version&size=5000',
  'GET /apps?search=fix&sort=nonsense',
  'GET /apps?search=nothing',
  'GET /apps?type=nonsense',
  'GET /apps/task/fix-job',
  'GET /apps/task/fix-job/',
  'GET /apps/task/fix-other/1.0',
  'GET /apps/task/fix-other/9.0',
  'GET /apps/task/missing',
  'GET /completions/task?start=fix-i',
  'GET /completions/task?start=fix&detailLevel=0',
  'GET /completions/task',
  'DELETE /apps/task/fix-other/1.0',
  'DELETE /apps/task/fix-other/9.0',
  'DELETE /apps/task/fix-other',
  'DELETE /apps/task/missing',
];

export const definitions = [
  ['POST /tasks/definitions', { name: 'one', definition: 'fix-job --a=1', description: 'First' }],
  ['POST /tasks/definitions', { name: 'one', definition: 'fix-job' }],
  ['POST /tasks/definitions', { name: 'hidden', definition: 'fix-job --password=x' }],
  ['POST /tasks/definitions', { name: 'graph', definition: "a: fix-job 'FAILED'->b: fix-job" }],
  ['POST /tasks/definitions', { name: 'unknown', definition: 'missing' }],
  ['POST /tasks/definitions', { name: 'broken', definition: 'fix-job &&' }],
  ['POST /tasks/definitions', { name: 'a.b', definition: 'fix-job' }],
  ['POST /tasks/definitions', { name: 'no-definition' }],
  'GET /tasks/definitions?sort=taskName',
  'GET /tasks/definitions?sort=taskName,desc&size=2&page=1',
  'GET /tasks/definitions?sort=nonsense',
  'GET /tasks/definitions?search=graph&sort=taskName',
  'GET /tasks/definitions?dslText=password',
  'GET /tasks/definitions/one',
  'GET /tasks/definitions/missing',
  'GET /tasks/validation/one',
  'GET /tasks/validation/missing',
  'DELETE /tasks/definitions/graph',
  'DELETE /tasks/definitions/missing',
  'GET /tasks/definitions?sort=taskName',
];

const node = (id, name) => ({ id: String(id), name });
const link = (from, to) => ({ from: String(from), to: String(to) });

export const tools = [
  ...[
    'a --x=1',
    'a && l: b',
    '<a || b> && c',
    "a 'FAILED'->b '*'->$END && c",
    'a &&',
    'a && a',
  ].map((dsl) => ['POST /tools/parseTaskTextToGraph', JSON.stringify({ name: 't', dsl })]),
  ['POST /tools/parseTaskTextToGraph', '{'],
  ...[
    [link(0, 1), link(1, 2), link(2, 3)],
    [link(0, 1), link(0, 2), link(1, 3), link(2, 3)],
    [
      link(0, 1),
      link(1, 3),
      { ...link(1, 2), properties: { transitionName: 'FAILED' } },
      link(2, 3),
    ],
  ].map((links) => [
    'POST /tools/convertTaskGraphToText',
    JSON.stringify({ nodes: ['START', 'a', 'b', 'END'].map((name, id) => node(id, name)), links }),
  ]),
];

const schedule = {
  scheduleName: 'yearly',
  taskDefinitionName: 'one',
  properties: 'scheduler.cron.expression=0 0 1 1 *',
};

export const schedules = [
  'GET /tasks/schedules',
  'GET /tasks/schedules?platform=default&size=1&page=0',
  'GET /tasks/schedules/instances/one',
  'GET /tasks/schedules/instances/missing',
  'GET /tasks/schedules/missing',
  ['POST /tasks/schedules', { ...schedule, taskDefinitionName: 'missing' }],
  ['POST /tasks/schedules', { scheduleName: 'yearly' }],
  ['POST /tasks/schedules', schedule],
  'DELETE /tasks/schedules/yearly',
  'DELETE /tasks/schedules/missing',
  'DELETE /tasks/schedules/instances/one',
  'DELETE /tasks/schedules/instances/missing',
];

export const launches = (args) => [
  ['POST /tasks/executions', { name: 'one', arguments: args }],
  ['POST /tasks/executions', { name: 'one', properties: 'nonsense=1' }],
  'POST /tasks/executions',
  'POST /tasks/executions?name=missing',
];

export const history = [
  'GET /tasks/executions',
  'GET /tasks/executions?name=missing',
  'GET /tasks/executions?page=3',
  'GET /tasks/executions?sort=nonsense',
  'GET /tasks/executions/1',
  'GET /tasks/executions/99',
  'GET /tasks/executions/one',
  'GET /tasks/executions/current',
  'GET /tasks/definitions/one?manifest=true',
  'GET /tasks/logs/<external>',
  'GET /tasks/logs/<external>?platformName=default',
  'GET /tasks/logs/<external>?platformName=missing',
  'GET /tasks/logs/missing',
  'GET /tasks/platforms',
  'GET /jobs/executions',
  'GET /jobs/executions?name=numbers&status=FAILED',
  'GET /jobs/executions?name=num%25',
  'GET /jobs/executions?name=missing',
  'GET /jobs/executions?status=nonsense',
  'GET /jobs/thinexecutions',
  'GET /jobs/thinexecutions?name=numbers',
  'GET /jobs/thinexecutions?name=missing',
  'GET /jobs/thinexecutions?taskExecutionId=1',
  'GET /jobs/thinexecutions?taskExecutionId=99',
  'GET /jobs/thinexecutions?jobInstanceId=<instance>',
  'GET /jobs/thinexecutions?jobInstanceId=99',
  'GET /jobs/thinexecutions?fromDate=2000-01-01T00:00:00,000&toDate=2999-01-01T00:00:00,000',
  'GET /jobs/thinexecutions?fromDate=2000-01-01T00:00:00,000&toDate=2001-01-01T00:00:00,000',
  'GET /jobs/executions/<job>',
  'GET /jobs/executions/99',
  'GET /jobs/instances',
  'GET /jobs/instances?name=numbers',
  'GET /jobs/instances?name=missing',
  'GET /jobs/instances/<instance>',
  'GET /jobs/instances/99',
  'GET /jobs/executions/<job>/steps',
  'GET /jobs/executions/<job>/steps/<step>',
  'GET /jobs/executions/<job>/steps/<step>/progress',
  'GET /jobs/executions/<job>/steps/99',
  'GET /jobs/executions/<job>/steps/99/progress',
  'GET /jobs/executions/99/steps',
  'PUT /jobs/executions/<job>',
  'PUT /jobs/executions/<job>?stop=true',
  'PUT /jobs/executions/99?stop=true',
  'PUT /jobs/executions/99?restart=true',
  'POST /tasks/executions/99',
];

export const whileRunning = [
  'GET /tasks/executions/2',
  'GET /tasks/executions/current',
  'GET /jobs/executions/<running>',
  'PUT /jobs/executions/<running>?restart=true',
  'PUT /jobs/executions/<running>?stop=true',
  'GET /jobs/thinexecutions?taskExecutionId=2',
];

export const afterTwoRuns = [
  'GET /tasks/executions?size=1',
  'GET /tasks/executions?size=1&page=1',
  'GET /tasks/executions?name=one&sort=TASK_EXECUTION_ID,asc',
  'GET /tasks/executions?sort=END_TIME,desc',
  'GET /jobs/executions?size=1',
  'GET /jobs/executions?status=STOPPED',
  'GET /jobs/thinexecutions?size=1&page=1',
  'GET /jobs/instances/<instance>',
  'POST /tasks/executions/2',
  'DELETE /tasks/executions/1',
  'DELETE /tasks/executions/1?action=nonsense',
  'DELETE /tasks/executions/1,2?action=CLEANUP,REMOVE_DATA',
  'DELETE /tasks/executions/99',
  'GET /tasks/executions',
  'GET /jobs/executions',
];

export const audit = [
  'GET /audit-records?operations=TASK&actions=DEPLOY',
  'GET /audit-records?operations=TASK&actions=DEPLOY&size=1&page=1&sort=id,desc',
  'GET /audit-records?operations=STREAM&actions=CREATE,ROLLBACK',
  'GET /audit-records?actions=nonsense',
  'GET /audit-records?fromDate=2000-01-01T00:00:00&toDate=2001-01-01T00:00:00',
  'GET /audit-records?fromDate=2030-01-02T00:00:00&toDate=2030-01-01T00:00:00',
  'GET /audit-records/<launch>',
  'GET /audit-records/9999',
  'GET /audit-records/audit-action-types',
  'GET /audit-records/audit-operation-types',
];

export const removing = [
  'DELETE /tasks/definitions/one?cleanup=true',
  'DELETE /tasks/definitions',
  'GET /tasks/definitions',
  'DELETE /apps',
  'GET /apps?search=fix',
];
