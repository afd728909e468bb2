// Sends the same requests to SCDF's server and to Millrace. All that SCDF answers must be in
// Millrace's answer too, ids and times aside, unless it is listed here with its reason.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually, TestServer } from '@millrace/testing';
import { jar, javaSettings } from './fixtures/jars.js';
import { ask, startScdf } from './fixtures/scdf.js';

const VARYING = /(^id|Ids?|Time|Date|Updated|createdOn|duration|^version|href|summary)$/;

/** Each pattern is tried on `<request> .<field>: [<SCDF's value>,<ours>]`. */
const EXPLAINED = {
  "A user's mistake gives 4xx":
    /^POST .*(status: \[500,4|logref: \["(IllegalArgument|CheckPointedParse))/,
  'Every bad parameter has one logref': /ConstraintViolation.*MethodArgumentTypeMismatch/,
  'A failed job is a failed execution':
    /exitCode: \[0,1\]|errorMessage: \[null,"The job|Status: \["COMPLETE","ERROR"\]/,
  'What the server adds to a launch is not shown':
    /arguments\.length: \[3,2\]|appProperties\.(management|spring)\./,
  "A step's definition has an empty description, and is a step on every page":
    /description: \[null,""\]|composedTaskElement: \[false,true\]/,
  'A page past the end has no links to others': /page=3 .*_links\.(first|last)/,
  'A platform has a description of its own, and no options or links':
    /launcherResourceList\.0\.(description|options|_links)/,
  'A context is shown as stored, with exact decimals and ISO times':
    /executionContext\.(dirty|values\.\d\.(price|since))/,
  'An instance always has a version': /jobInstance\.version: \[null,0\]/,
  "A step's history counts only the runs that completed": /stepExecutionHistory\./,
  'Audit records name the user, have other details, and are of more kinds':
    /createdBy: \[null,|\.auditData:|audit-operation-types .*length/,
  // From here on, Millrace follows the source of 2.11, which differs from the version that runs here.
  "A step's definition has its label": /dslText: \["fix-job","\w: fix-job"\]/,
  'Lists of jobs have no steps': /stepExecutions\.length: \[1,0\]/,
  'Derived fields are left out':
    /\.(jobParameters\.empty|instanceId|running|stopping|jobExecution\.jobId): \[\w+,null\]/,
  'Logins are audited': /audit-action-types .*length: \[6,7\]/,
};

let scdf, millrace, uri;
const found = new Set();
beforeAll(async () => {
  const args = await javaSettings();
  [scdf, millrace] = await Promise.all([startScdf(), TestServer.start({ args })]);
  const versioned = join(millrace.folder, 'numbers-1.0.jar');
  copyFileSync(await jar('boot2-job'), versioned);
  uri = pathToFileURL(versioned).href;
}, 600_000);
afterAll(() => Promise.all([scdf.stop(), millrace.stop()]));

function* differences(theirs, ours, path) {
  const key = path.split('.').at(-1);
  const isObject = (value) => typeof value === 'object' && value !== null;
  if (isObject(theirs) && isObject(ours)) {
    if (Array.isArray(theirs) && theirs.length !== ours.length)
      yield [`${path}.length`, theirs.length, ours.length];
    else if (!VARYING.test(key))
      for (const [name, value] of Object.entries(theirs))
        yield* differences(value, ours[name], `${path}.${name}`);
  } else if (VARYING.test(key) && theirs !== null ? typeof theirs !== typeof ours : theirs !== ours)
    yield [path, theirs, ours];
}

/** An error is known by its `logref`. SCDF's body for errors has changed since this version. */
function comparable({ status, body }) {
  if (status < 400) return { status, body };
  return { status, logref: (body._embedded?.errors ?? body)[0]?.logref };
}

/** `:job`, `:instance` and `:step` stand for each server's own ids. */
async function compare(requests, ids = [{}, {}]) {
  const unexplained = [];
  for (const [request, form] of requests.map((each) => [each].flat())) {
    const [theirs, ours] = await Promise.all(
      [scdf, millrace].map((server, side) =>
        ask(
          server,
          request.replace(/:(job|instance|step)\b/g, (_, name) => ids[side][name]),
          form,
        ),
      ),
    );
    for (const [path, ...values] of differences(
      comparable(theirs),
      comparable(ours),
      `${request} `,
    )) {
      const difference = `${path}: ${JSON.stringify(values)}`;
      const reason = Object.keys(EXPLAINED).find((each) => EXPLAINED[each].test(difference));
      if (reason) found.add(reason);
      else unexplained.push(difference);
    }
  }
  expect(unexplained).toEqual([]);
}

it('agrees on apps', () =>
  compare([
    ['POST /apps/task/fix-job/1.0', { uri }],
    ['POST /apps/task/fix-job/1.0', { uri }],
    ['POST /apps/task/fix-job/1.0', { uri, force: 'true' }],
    ['POST /apps/task/fix-other', { uri: 'file:/opt/other-1.0.jar' }],
    ['POST /apps/task/fix-other', { uri: 'file:/opt/other-2.0.jar' }],
    ['POST /apps/task/fix-other', { uri: 'file:/opt/unrelated-3.0.jar' }],
    ['POST /apps/task/fix:colon', { uri: 'file:/opt/other-1.0.jar' }],
    ['POST /apps/nonsense/fix', { uri }],
    'POST /apps/task/fix-no-uri',
    ['POST /apps', { apps: 'task.fix-imported=file:/opt/imported-1.2.jar' }],
    'PUT /apps/task/fix-other/2.0',
    'PUT /apps/task/fix-other/9.0',
    'GET /apps?search=fix&sort=name,desc&sort=version',
    'GET /apps?search=FIX&type=task&sort=name&sort=version&size=2&page=1',
    'GET /apps?search=nothing',
    'GET /apps/task/fix-job',
    'GET /apps/task/fix-other/1.0',
    'GET /apps/task/missing',
    'GET /completions/task?start=fix-i',
    'GET /completions/task?start=fix&detailLevel=0',
    'DELETE /apps/task/fix-other/1.0',
    'DELETE /apps/task/missing',
  ]));

it('agrees on definitions', () =>
  compare([
    ['POST /tasks/definitions', { name: 'one', definition: 'fix-job --a=1', description: 'First' }],
    ['POST /tasks/definitions', { name: 'one', definition: 'fix-job' }],
    ['POST /tasks/definitions', { name: 'hidden', definition: 'fix-job --password=x' }],
    ['POST /tasks/definitions', { name: 'graph', definition: "a: fix-job 'FAILED'->b: fix-job" }],
    ['POST /tasks/definitions', { name: 'unknown', definition: 'missing' }],
    ['POST /tasks/definitions', { name: 'broken', definition: 'fix-job &&' }],
    ['POST /tasks/definitions', { name: 'no-definition' }],
    'GET /tasks/definitions?sort=taskName',
    'GET /tasks/definitions?sort=taskName,desc&size=2&page=1',
    'GET /tasks/definitions?search=graph&sort=taskName',
    'GET /tasks/definitions/one',
    'GET /tasks/definitions/missing',
    'GET /tasks/validation/one',
    'GET /tasks/validation/missing',
    'DELETE /tasks/definitions/graph',
    'DELETE /tasks/definitions/missing',
    'GET /tasks/definitions?sort=taskName',
  ]));

it('agrees on executions, jobs and steps', async () => {
  const fail = millrace.file('fail', '');
  await compare([
    ['POST /tasks/executions', { name: 'one', arguments: `rows(long)=7 --failwhile=${fail}` }],
    ['POST /tasks/executions', { name: 'missing' }],
  ]);
  const ids = [];
  for (const server of [scdf, millrace]) {
    const execution = await eventually(async () => {
      const { body } = await ask(server, 'GET /tasks/executions/1');
      expect(body.endTime).not.toBeNull();
      return body;
    }, 200_000);
    const [job] = execution.jobExecutionIds;
    const { jobId, jobExecution } = (await ask(server, `GET /jobs/executions/${job}`)).body;
    ids.push({ job, instance: jobId, step: jobExecution.stepExecutions[0].id });
  }
  await compare(
    [
      'GET /tasks/executions',
      'GET /tasks/executions?name=one&sort=TASK_EXECUTION_ID,asc',
      'GET /tasks/executions?name=missing',
      'GET /tasks/executions?page=3',
      'GET /tasks/executions/1',
      'GET /tasks/executions/99',
      'GET /tasks/executions/one',
      'GET /tasks/executions/current',
      'GET /tasks/platforms',
      'GET /jobs/executions',
      'GET /jobs/executions?name=numbers&status=FAILED',
      'GET /jobs/executions?name=missing',
      'GET /jobs/thinexecutions',
      'GET /jobs/thinexecutions?name=numbers',
      'GET /jobs/thinexecutions?taskExecutionId=1',
      'GET /jobs/thinexecutions?jobInstanceId=:instance',
      'GET /jobs/executions/:job',
      'GET /jobs/executions/99',
      'GET /jobs/instances?name=numbers',
      'GET /jobs/instances?name=missing',
      'GET /jobs/instances/:instance',
      'GET /jobs/instances/99',
      'GET /jobs/executions/:job/steps',
      'GET /jobs/executions/:job/steps/:step',
      'GET /jobs/executions/:job/steps/:step/progress',
      'GET /jobs/executions/:job/steps/99',
      'PUT /jobs/executions/:job?stop=true',
      'PUT /jobs/executions/99?restart=true',
      'POST /tasks/executions/99',
      'DELETE /tasks/executions/1?action=CLEANUP,REMOVE_DATA',
      'DELETE /tasks/executions/99',
      'GET /jobs/executions',
    ],
    ids,
  );
}, 600_000);

it('agrees on the audit trail', () =>
  compare([
    'GET /audit-records?operations=TASK&actions=DEPLOY',
    'GET /audit-records?fromDate=2030-01-02T00:00:00&toDate=2030-01-01T00:00:00',
    'GET /audit-records/9999',
    'GET /audit-records/audit-action-types',
    'GET /audit-records/audit-operation-types',
  ]));

it('lists no difference that does not exist', () => {
  expect([...found].sort()).toEqual(Object.keys(EXPLAINED).sort());
});
