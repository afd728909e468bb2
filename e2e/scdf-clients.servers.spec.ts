import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { run, TestServer } from '@millrace/testing';
import { built, TEST_JAVA_OPTIONS, javaAndMaven } from './fixtures/jars.js';
import { ask, OLD_JAVA_OPTIONS, scdfJar } from './fixtures/scdf.js';

let server, java, greeter, job, step;
beforeAll(async () => {
  [server, { java }] = await Promise.all([TestServer.start(), javaAndMaven()]);
  greeter = pathToFileURL(server.file('greeter-1.0.sh', '#!/bin/sh\necho "$@"\n')).href;
  // Its table is missing, so its job fails, and can be restarted.
  const definition = `csv-to-postgres --file=${server.file('rows.csv', 'id\n1\n')} --table=absent --target=${server.databaseUrl}`;
  await server.client.tasks.create({ name: 'load', definition });
  const { jobExecutionIds } = await server.run({ name: 'load' });
  job = await server.client.jobs.get(jobExecutionIds[0]);
  [step] = job.jobExecution.stepExecutions;
}, 600_000);
afterAll(() => server.stop());

it("serves SCDF's Java client", async () => {
  const tour = join(await built('scdf'), 'rest-client.jar');
  const uri = pathToFileURL(server.file('idle-1.0.jar', '')).href;
  await server.client.apps.register({ type: 'app', name: 'idle', uri, bootVersion: '3' });
  const args = [server.url, server.token, greeter, job.name, `${__dirname}/fixtures/idle-app.sh`];
  const output = await run(java, [...TEST_JAVA_OPTIONS, '-jar', tour, ...args], {
    timeout: 120_000,
  });
  const shown = [...output.matchAll(/^> (\w+): (.*)$/gm)].map(([, ...pair]) => pair);
  expect(Object.fromEntries(shown)).toEqual({
    version: '2.11.5',
    app: 'greeter',
    boot: 'BOOT3',
    imported: 'other',
    proposal: 'greeter',
    task: 'greeter --tone=warm',
    valid: '{task:greet=valid}',
    platform: 'default',
    status: 'COMPLETE',
    log: '--tone=warm --to=you a=1 --b=2',
    executions: '1',
    slots: '20',
    count: '1',
    external: 'greet',
    versions: '2',
    targets: 'boot2',
    target: 'BOOT3_TASK_',
    option: 'max-wait-time',
    job: 'FAILED absent',
    jobs: '1',
    instance: 'csv-to-postgres',
    instances: '1',
    progress: '1.0',
    schedule: 'yearly',
    scheduled: 'greet',
    left: '0',
    refusal: 'Could not find task definition named greet',
    stream: 'undeployed',
    streamValid: '[app:idle]',
    actuator: '{"url":"/actuator/health"}',
    streamLog: expect.stringContaining(
      String.raw`POST /actuator/bindings/input application/json {\"state\":\"STOPPED\"}\nPOST / text/plain plain words\n`,
    ),
    manifest: 'true',
    releases: '[3, 2, 1]',
    deployer: 'default',
  });
}, 600_000);

it('lists thin executions, which came after that client, with the fields of 2.11.5', async () => {
  const { body } = await ask(server, 'GET /tasks/thinexecutions?name=load');
  const [thin] = body._embedded.taskExecutionThinResourceList;
  const whole = (await ask(server, `GET /tasks/executions/${thin.executionId}`)).body;
  const fields =
    'exitCode taskName startTime endTime exitMessage errorMessage externalExecutionId parentExecutionId taskExecutionStatus schemaTarget';
  for (const field of fields.split(' ')) expect(thin).toHaveProperty(field, whole[field]);
  expect(Object.keys(thin._links).sort()).toEqual(['self', 'tasks/definitions']);
});

it("runs every command of SCDF's Java shell from a file, with the token as its password", async () => {
  // Unlike later versions, this one takes a log for a JSON string.
  await server.script('quoting', `printf '"a line of the log"'`);
  const quoting = await server.run({ name: 'quoting' });
  const { executionId } = await server.run({ name: 'load' });
  const next = executionId + 1;
  const imported = server.file('apps.properties', `task.imported=${greeter}\n`);
  const ofStep = `--id ${step.id} --jobExecutionId ${job.executionId}`;
  const expected = {
    [`dataflow config server --uri ${server.url}/ --username operator --password ${server.token}`]:
      RegExp(`Successfully targeted ${server.url}/`),
    'dataflow config info': /Millrace/,
    [`app register --name hello --type task --uri ${greeter}`]:
      /Successfully registered application 'task:hello'/,
    [`app import --uri file:${imported}`]:
      /Successfully registered applications: \[task.imported\]/,
    'app list': /imported/,
    'app info --name timestamp --type task': /timestamp\.format/,
    'app default --id task:hello --version 1.0': /New default Application task:hello:1.0/,
    'task create hi --definition "hello --password=x"': /Created new task 'hi'/,
    'task validate hi': /task:hi\s*│valid/,
    'task list': /hello --password='\*+'/,
    'task platform-list': /default\s*│Local/,
    'task launch hi --arguments "a=1" --properties "app.hello.b=2"': RegExp(`execution id ${next}`),
    'task execution list --name hi': RegExp(`hi\\s*│${next}`),
    [`task execution status --id ${next}`]: /Arguments\s*│\[a=1\]/,
    [`task execution log --id ${quoting.executionId}`]: / - a line of the log/,
    'task execution current': /default\s*│Local\s*│\d\s*│20/,
    [`task execution stop --ids ${next}`]: /Request to stop/,
    'job execution list': RegExp(job.name),
    [`job execution display --id ${job.executionId}`]: /Execution Status\s*│FAILED/,
    [`job instance display --id ${job.jobId}`]: /FAILED/,
    [`job execution step list --id ${job.executionId}`]: RegExp(step.stepName),
    [`job execution step progress ${ofStep}`]: /100\.0%/,
    [`job execution step display ${ofStep}`]: /Exit Description/,
    [`job execution restart --id ${job.executionId}`]: /Restart request has been sent/,
    [`task execution cleanup --id ${executionId}`]: /Request to clean up/,
    'task schedule create --name yearly --definitionName load --expression "0 0 1 1 *"':
      /Created schedule 'yearly'/,
    'task schedule list': /yearly\s*│load/,
    'task schedule destroy --name yearly': /Deleted task schedule/,
    'task destroy hi': /Destroyed task 'hi'/,
    'task all destroy --force': /All tasks destroyed/,
    'app unregister --name hello --type task': /Successfully unregistered application 'hello'/,
    'app all unregister': /unregistered applications/,
    'stream create ticks --definition "time | filter --expression=true | log"':
      /Created new stream 'ticks'/,
    'stream validate ticks': /source:time\s*│valid/,
    'stream platform-list': /default\s*│local/i,
    'stream deploy ticks --properties "deployer.log.count=2"':
      /Deployment request has been sent for stream 'ticks'/,
    'stream list': /ticks\s*│\s*│time \| filter/,
    'stream info ticks': /Stream Deployment properties: [^]*count/,
    'stream update ticks --properties "app.log.level=WARN"': /Update request has been sent/,
    'stream scale app instances --name ticks --applicationName log --count 3':
      /Scale request has been sent/,
    'stream manifest --name ticks': /WARN/,
    'stream rollback --name ticks': /Rollback request has been sent/,
    'stream history --name ticks': /║3\s*│.*│Rollback/,
    'runtime apps': /ticks\S*filter/,
    'stream undeploy ticks': /Un-deployed stream 'ticks'/,
    'stream all undeploy --force': /Un-deployed all the streams/,
    'stream destroy ticks': /Destroyed stream 'ticks'/,
    'stream all destroy --force': /Destroyed all streams/,
  };
  const output = await runInShell(Object.keys(expected));
  for (const pattern of Object.values(expected)) expect(output).toMatch(pattern);
}, 600_000);

async function runInShell(commands) {
  return run(
    java,
    [
      ...OLD_JAVA_OPTIONS,
      '-Dfile.encoding=UTF-8',
      `-Duser.home=${server.folder}`,
      '-jar',
      await scdfJar('shell'),
      `--dataflow.uri=${server.url}`,
      '--dataflow.username=operator',
      `--dataflow.password=${server.token}`,
      `--spring.shell.commandFile=${server.file('commands', commands.join('\n'))}`,
    ],
    { cwd: server.folder },
  );
}
