// The requests and commands of the sweep. A tour leaves no definition behind, so it can be repeated.
import { pathToFileURL } from 'node:url';
import { TRUE } from '../bench.js';
import { BUSY_TASK } from './fill.js';

const URI = pathToFileURL(TRUE).href;
const STEP = '/jobs/executions/2/steps/2';
const STREAM = 'time | log';

/** A request, with a form or a JSON text. */
export type Request = string | [string, Record<string, string> | string];

export const READS = `/ /about /security/info /security/tokens /schema/versions /schema/targets
  /schema/targets/boot2 /openapi.json /asyncapi.json /management/prometheus /manifest /manifest/schema
  /dashboard/ /dashboard/tasks /overview /overview?hours=168 /overview/runs /overview/runs?hours=168
  /apps /apps/task/nothing /completions/task?start=no /dead-letters /subscriptions
  /tasks/definitions/nothing /tasks/definitions/nothing/history /tasks/validation/nothing
  /tasks/platforms /tasks/locks /tasks/executions/current /tasks/executions/1 /tasks/executions/1/log
  /tasks/executions/1/locks /tasks/executions/external/c4ca4238a0b923820dcc509a6f75849b
  /tasks/logs/c4ca4238a0b923820dcc509a6f75849b
  /tasks/info/executions /tasks/info/executions?completed=true /tasks/info/executions?days=30
  /tasks/info/executions?name=${BUSY_TASK}&completed=true&days=30
  /tasks/schedules /tasks/schedules/${BUSY_TASK} /tasks/schedules/instances/${BUSY_TASK}
  /tasks/schedule-preview?expression=@daily /jobs/executions/2 /jobs/instances/2
  /jobs/executions/2/steps ${STEP} ${STEP}/progress ${STEP}/skipped
  /audit-records/1 /audit-records/audit-action-types /audit-records/audit-operation-types
  /streams/definitions /streams/deployments/platform/list /runtime/apps /runtime/streams`
  .split(/\s+/)
  .map((path) => `GET ${path}`);

/** `finished` is an execution that the tour may remove. */
export const requestTour = (finished: number): Request[] => [
  ['POST /apps/task/brief/1', { uri: URI }],
  ['POST /apps', { apps: `task.imported=${URI}`, force: 'true' }],
  'PUT /apps/task/brief/1',
  'GET /apps/task/brief/1',
  ['POST /apps/task/plain', { uri: URI }],
  'DELETE /apps/task/plain',
  ['POST /tasks/definitions', { name: 'brief', definition: 'brief' }],
  ['PUT /tasks/definitions/brief', { definition: 'brief --a=1' }],
  ['POST /tasks/executions', { name: 'nothing' }],
  ['POST /tasks/executions/launch', { name: 'nothing' }],
  'POST /tasks/executions/1/relaunch',
  `DELETE /tasks/executions/${finished}?action=CLEANUP,REMOVE_DATA`,
  'DELETE /tasks/executions?name=brief&completed=true&action=REMOVE_DATA',
  ['POST /tools/parseTaskTextToGraph', JSON.stringify({ name: 'two', dsl: 'a && b' })],
  [
    'POST /tasks/schedules',
    { scheduleName: 'brief', taskDefinitionName: 'nothing', expression: '@yearly' },
  ],
  ['PUT /tasks/schedules/brief', { expression: '@monthly' }],
  'POST /tasks/schedules/brief/pause',
  'POST /tasks/schedules/brief/resume',
  'POST /tasks/schedules/brief/trigger',
  [
    'POST /tasks/schedules/brief/backfill',
    { from: '2020-01-01', to: '2021-01-01', dryRun: 'true' },
  ],
  'DELETE /tasks/schedules/brief/backfill',
  'DELETE /tasks/schedules/brief',
  'DELETE /tasks/schedules/instances/brief',
  [
    'POST /subscriptions',
    JSON.stringify({ name: 'brief', destination: 'orders', action: { type: 'log' } }),
  ],
  'GET /subscriptions/brief',
  'DELETE /subscriptions/brief',
  'DELETE /tasks/definitions/brief',
  'DELETE /apps/task/brief/1',
  ['POST /security/tokens', JSON.stringify({ name: 'brief', roles: ['VIEW'] })],
  'DELETE /security/tokens/brief',
  'POST /security/session/link',
  'DELETE /security/session',
  ['POST /streams/definitions', { name: 'ticks', definition: STREAM }],
  ['POST /streams/deployments/ticks', '{}'],
  ...['', '/related', '/applications'].map((part) => `GET /streams/definitions/ticks${part}`),
  ...['validation', 'deployments', 'deployments/history', 'logs'].map(
    (part) => `GET /streams/${part}/ticks`,
  ),
  'GET /streams/deployments/manifest/ticks/1',
  'GET /runtime/streams/ticks',
  'GET /streams/logs/ticks/log',
  'DELETE /streams/deployments/ticks',
  ['PUT /streams/definitions/ticks', { description: 'Changed' }],
  'DELETE /streams/definitions/ticks',
];

/** `;` ends a command. None of the arguments has a space. */
export const COMMAND_TOUR =
  `--help; doctor; dataflow config info; export; audit list; lock list; dlq list;
  app register brief --type task --uri ${URI}; app list; app info brief --type task;
  task create brief --definition brief; task update brief --description changed; task history brief;
  task list; task validate brief; task platform-list; task launch nothing; task launch nothing --wait;
  task execution list; task execution list --size 200; task execution list ${BUSY_TASK};
  task execution status 1; task execution log 1; task execution current; task execution relaunch 1;
  job execution list; job execution display 2; job instance display 2; job execution step list 2;
  job execution step display 2 --jobExecutionId 2; job execution step progress 2 --jobExecutionId 2;
  job execution step skipped 2 --jobExecutionId 2;
  task schedule create brief --definitionName nothing --expression @yearly; task schedule list;
  task schedule info ${BUSY_TASK}; task schedule history ${BUSY_TASK}; task schedule preview @daily;
  task schedule pause brief; task schedule resume brief; task schedule trigger brief;
  task schedule destroy brief; task destroy brief; app unregister brief --type task;
  subscription list; token create brief --roles VIEW; token list; token revoke brief;
  stream create ticks --definition time|log; stream validate ticks; stream deploy ticks; stream list;
  stream info ticks; stream status ticks; stream history ticks; stream manifest ticks;
  stream platform-list; runtime apps; stream undeploy ticks; stream destroy ticks`.split(/;\s+/);
