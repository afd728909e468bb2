import { CatalogPlan } from './plan-catalog.js';

const app = (changes) => ({
  type: 4,
  name: 'load',
  version: '1',
  uri: 'file:/load-1.jar',
  metadataUri: null,
  bootVersion: null,
  defaultVersion: true,
  ...changes,
});
const planOf = (contents) =>
  new CatalogPlan({ tasks: [], streams: [], manifests: [], ...contents });
const task = (name, dsl) => ({ name, dsl, description: '' });
const manifest = (taskName, generation, deploymentProperties) => ({
  taskName,
  generation,
  json: JSON.stringify({ taskDeploymentRequest: { deploymentProperties } }),
});

it('keeps the newest of repeated registrations, and one default', () => {
  const apps = [
    app({ version: '2' }),
    app({}),
    app({ uri: 'file:/other-1.jar' }),
    app({ name: 'gone', uri: null }),
  ];
  const plan = planOf({ apps });
  expect(plan.apps).toMatchObject([
    { version: '2', defaultVersion: true },
    { version: '1', defaultVersion: false, uri: 'file:/load-1.jar' },
  ]);
  expect(plan.problems).toEqual([
    expect.stringMatching(/newer row/),
    expect.stringMatching(/task:gone:1/),
  ]);
});

it("saves the properties of the default version's schema target, without SCDF's own", () => {
  const manifests = [
    manifest('nightly', 'boot2', { 'app.load.old': 'yes' }),
    manifest('nightly', 'boot3', {
      'app.load.file': 'a.csv',
      'app.load.spring.batch.jdbc.table-prefix': 'BOOT3_BATCH_',
      'app.load.spring.cloud.task.initialize-enabled': 'false',
      'spring.cloud.deployer.local.javaHomePath.3': '/opt/java',
      'spring.cloud.deployer.memory': '2g',
      'deployer.load.timeout': 'soon',
    }),
  ];
  const apps = [app({ bootVersion: 'BOOT3' })];
  const plan = planOf({ apps, tasks: [task('nightly', 'load')], manifests });
  expect(plan.definitions[0].properties).toEqual({
    'app.load.file': 'a.csv',
    'deployer.*.memory': '2g',
  });
  expect(plan.problems).toEqual([
    expect.stringMatching(/deployer.load.timeout of nightly is left out/),
  ]);
});

it("takes a composed task's steps from its definition, and their properties out of the runner's", () => {
  const wrapper = 'app.composed-task-runner.composed-task-app-properties';
  const manifests = [
    manifest('all', 'boot2', {
      [`${wrapper}.base64_${btoa('app.a.file')}`]: 'a.csv',
      [`${wrapper}.app.all-a.spring.cloud.task.tablePrefix`]: 'TASK_',
      'app.composed-task-runner.dataflow-server-access-token': 'expired',
    }),
  ];
  const tasks = [task('all-a', 'load'), task('all', 'a: load && b: gone'), task('all-b', 'gone')];
  const plan = planOf({ apps: [app({})], tasks, manifests });
  expect(
    plan.definitions.map(({ name, parentName, properties }) => [name, parentName, properties]),
  ).toEqual([
    ['all', null, { 'app.a.file': 'a.csv' }],
    ['all-a', 'all', {}],
    ['all-b', 'all', {}],
  ]);
  expect(plan.problems).toEqual([expect.stringMatching(/all-b runs the app gone/)]);
});

it('leaves out a definition that it cannot parse, without quoting it', () => {
  const tasks = [task('bad', "load --password='hunter2"), task('good', 'load')];
  const plan = planOf({ apps: [app({})], tasks });
  expect(plan.definitions).toMatchObject([{ name: 'good' }]);
  expect(plan.problems).toEqual([expect.not.stringContaining('hunter2')]);
});
