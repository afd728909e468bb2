import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { eventually, query, TestServer } from '@millrace/testing';
import { reaches, REPORTER, until } from './fixtures/observe.js';

let server;
beforeAll(async () => {
  server = await TestServer.start();
  await server.script('report', REPORTER, 'js');
});
afterAll(() => server.stop());

async function call(method, path, form) {
  const response = await server.fetch(path, { method, body: form && new URLSearchParams(form) });
  const text = await response.text();
  return { status: response.status, body: text && JSON.parse(text) };
}
const errorOf = ({ status, body }) => ({ status, ...body._embedded.errors[0] });
const postJson = async (body) => {
  const response = await server.fetch('/tasks/executions/launch', {
    method: 'POST',
    body,
    headers: { 'Content-Type': 'application/json' },
  });
  return { status: response.status, body: await response.json() };
};

describe('access', () => {
  const status = async (headers, path = '/apps') => {
    const [response] = await once(get(server.url + path, { headers }), 'response');
    return response.resume().statusCode;
  };

  it('needs the token, as a bearer token or as a password', async () => {
    expect(await status({})).toBe(401);
    expect(await status({ Authorization: 'Bearer wrong' })).toBe(401);
    expect(await status({ Authorization: `Bearer ${server.token}` })).toBe(200);
    expect(await status({ Authorization: `Basic ${btoa(`anyone:${server.token}`)}` })).toBe(200);
    expect([await status({}, '/management/health'), await status({}, '/security/info')]).toEqual([
      200, 200,
    ]);
    expect(statSync(join(server.dataDir, 'token')).mode & 0o777).toBe(0o600);
  });

  it('is refused to a foreign origin and under an unknown host name', async () => {
    const Authorization = `Bearer ${server.token}`;
    expect(await status({ Authorization, Origin: 'https://elsewhere.example' })).toBe(403);
    expect(await status({ Authorization, Origin: 'null' })).toBe(403);
    expect(await status({ Authorization, Host: 'rebound.example' })).toBe(403);
    expect(await status({ Authorization, Origin: server.url })).toBe(200);
  });

  it("gives the tasks' database role Spring's views and nothing else", async () => {
    const url = readFileSync(join(server.dataDir, 'batch-database-url'), 'utf8');
    await expect(query(url, 'SELECT * FROM millrace.installation')).rejects.toThrow(
      /permission denied/,
    );
    const [{ id }] = await query(
      url,
      `INSERT INTO task_execution (task_execution_id, task_name, start_time)
       VALUES (nextval('task_seq'), 'outsider', localtimestamp) RETURNING task_execution_id AS id`,
    );
    expect(await server.client.executions.get(id)).toMatchObject({
      taskName: 'outsider',
      state: 'running',
      supervised: false,
    });
    const { items } = await server.client.executions.listThin({ name: 'outsider' });
    expect(items).toMatchObject([{ supervised: false }]);
    for (const words of [['list'], ['status', '--id', String(id)]]) {
      const { stdout } = await server.cli('task', 'execution', ...words);
      expect(stdout).toContain('running (unsupervised');
    }
    await query(
      url,
      'UPDATE task_execution SET end_time = localtimestamp, exit_code = 2 WHERE task_execution_id = $1',
      [id],
    );
    expect(await server.client.executions.get(id)).toMatchObject({ state: 'failed', exitCode: 2 });
  });
});

describe('apps', () => {
  it('have versions, one of which is the default', async () => {
    for (const version of ['1.0.0', '1.1.0']) {
      const uri = `file://${server.file(`versioned-${version}.sh`, `#!/bin/sh\necho ${version}`)}`;
      expect((await call('POST', '/apps/task/versioned', { uri })).status).toBe(201);
    }
    await call('POST', '/tasks/definitions', { name: 'versioned', definition: 'versioned' });
    expect(await server.run({ name: 'versioned' })).toMatchObject({
      log: '1.0.0\n',
      appVersion: '1.0.0',
    });
    expect(
      (await server.run({ name: 'versioned', deploymentProps: { 'version.versioned': '1.1.0' } }))
        .log,
    ).toBe('1.1.0\n');
    expect((await call('PUT', '/apps/task/versioned/1.1.0')).status).toBe(202);
    expect((await server.run({ name: 'versioned' })).log).toBe('1.1.0\n');
    expect(
      (await call('GET', '/apps?search=VERSION&defaultVersion=true')).body._embedded
        .appRegistrationResourceList,
    ).toMatchObject([{ version: '1.1.0', versions: ['1.0.0', '1.1.0'] }]);

    expect((await call('DELETE', '/apps/task/versioned/')).status).toBe(200);
    await expect(server.run({ name: 'versioned' })).rejects.toThrow(
      "The 'task:versioned' application could not be found.",
    );
  });

  it('are replaced only by force', async () => {
    await call('POST', '/apps/task/forced', { uri: 'file:///one.sh' });
    expect(
      errorOf(await call('POST', '/apps/task/forced', { uri: 'file:///two.sh' })),
    ).toMatchObject({
      status: 409,
      logref: 'AppAlreadyRegisteredException',
      message: "The 'task:forced' application is already registered as file:///one.sh",
    });
    await call('POST', '/apps/task/forced?force=on', { uri: 'file:///two.sh' });
    expect((await call('GET', '/apps/task/forced')).body).toMatchObject({
      uri: 'file:///two.sh',
      defaultVersion: true,
    });
  });

  it('take over a built-in name until they are unregistered', async () => {
    await call('POST', '/tasks/definitions', {
      name: 'stamp',
      definition: "timestamp --format='yyyy!'",
    });
    expect(await server.run({ name: 'stamp' })).toMatchObject({
      log: expect.stringMatching(/^\d{4}!\n$/),
      appProperties: { 'timestamp.format': 'yyyy!' },
    });
    await call('POST', '/apps/task/timestamp', {
      uri: `file://${server.file('mine', '#!/bin/sh\necho mine')}`,
    });
    expect((await server.run({ name: 'stamp' })).log).toBe('mine\n');
    await call('DELETE', '/apps/task/timestamp');
    expect(
      (
        await server.run({
          name: 'stamp',
          deploymentProps: { 'app.timestamp.timestamp.format': 'yy?' },
        })
      ).log,
    ).toMatch(/^\d\d\?\n$/);
    expect((await call('DELETE', '/apps/task/timestamp')).status).toBe(409);
  });
});

describe('definitions', () => {
  it('mask secrets, and keep to the limit on names', async () => {
    const create = (name) =>
      call('POST', '/tasks/definitions', { name, definition: 'report --password=hunter2' });
    expect(await create('n'.repeat(255))).toMatchObject({
      status: 200,
      body: { dslText: "report --password='******'", status: 'UNKNOWN' },
    });
    expect((await server.run({ name: 'n'.repeat(255) })).state).toBe('completed');
    expect((await call('GET', `/tasks/definitions/${'n'.repeat(255)}`)).body.status).toBe(
      'COMPLETE',
    );
    expect(errorOf(await create('n'.repeat(256)))).toMatchObject({
      status: 400,
      message: expect.stringContaining('255'),
    });
    expect(errorOf(await create('report'))).toMatchObject({
      status: 409,
      logref: 'DuplicateTaskException',
    });
    expect(JSON.stringify(await call('GET', '/audit-records?size=2000'))).not.toContain('hunter2');
  });

  it('can be updated without failing a launch in flight, and keep their history', async () => {
    await server.client.tasks.create({ name: 'evolving', definition: 'report --step=1' });
    const updates = (async () => {
      for (let step = 2; step <= 10; step++)
        await server.client.tasks.update({ name: 'evolving', definition: `report --step=${step}` });
    })();
    const launches = [];
    for (let count = 0; count < 15; count++)
      launches.push(await server.client.tasks.launch({ name: 'evolving', whenFull: 'queue' }));
    await updates;
    for (const { executionId } of launches) {
      const { definitionRevision } = await server.client.executions.wait(executionId);
      expect(JSON.parse(await server.client.executions.log(executionId)).args).toEqual([
        `--step=${definitionRevision}`,
      ]);
    }
    expect((await server.client.tasks.history('evolving')).map(({ revision }) => revision)).toEqual(
      [10, 9, 8, 7, 6, 5, 4, 3, 2, 1],
    );
  });

  it('are paged, sorted and searched as plain text', async () => {
    for (const name of ['page_a', 'page_b', 'page_c', 'pagexd'])
      await server.client.tasks.create({ name, definition: 'report' });
    const { body } = await call('GET', '/tasks/definitions?search=page_&size=2&sort=taskName,desc');
    expect(body._embedded.taskDefinitionResourceList.map(({ name }) => name)).toEqual([
      'page_c',
      'page_b',
    ]);
    expect(body.page).toEqual({ size: 2, totalElements: 3, totalPages: 2, number: 0 });
    expect(
      (await call('GET', body._links.next.href.slice(server.url.length))).body._embedded
        .taskDefinitionResourceList,
    ).toMatchObject([{ name: 'page_a' }]);
    expect((await call('GET', '/tasks/definitions?search=%25')).body).not.toHaveProperty(
      '_embedded',
    );
  });
});

describe('executions', () => {
  it("are launched with SCDF's form, and their log is at their link", async () => {
    const launch = await call('POST', '/tasks/executions/launch?name=report', {
      properties: 'app.report.list=a,b, app.*.day=monday',
      arguments: 'plain --a=x y --flag',
    });
    expect(launch).toMatchObject({ status: 201, body: { schemaTarget: 'boot2' } });
    const { body } = await call('GET', `/tasks/executions/${launch.body.executionId}?wait=60`);
    expect(body).toMatchObject({
      taskExecutionStatus: 'COMPLETE',
      exitCode: 0,
      platformName: 'default',
    });
    const log = await server.fetch(body._links['tasks/logs'].href.slice(server.url.length));
    expect((await log.json()).args).toEqual([
      '--day=monday',
      '--list=a,b',
      'plain',
      '--a=x y',
      '--flag',
    ]);
    expect(
      (await call('GET', `/tasks/executions/external/${body.externalExecutionId}`)).body
        .executionId,
    ).toBe(body.executionId);
    expect(
      await call('POST', '/tasks/executions', { name: 'report', properties: '', arguments: '' }),
    ).toEqual({ status: 201, body: body.executionId + 1 });
  });

  it('are launched in bulk, each answered in its place', async () => {
    const { status, body } = await postJson(
      JSON.stringify([
        { name: 'report' },
        { name: 'nobody' },
        { name: 'report', deploymentProps: { 'app.typo.x': '1' } },
      ]),
    );
    expect(status).toBe(201);
    expect(body).toMatchObject([
      { warnings: [] },
      { error: { code: 'NO_SUCH_TASK_DEFINITION' } },
      { warnings: [expect.stringContaining('app.typo.x')] },
    ]);
  });

  it('are listed by name, state and time', async () => {
    await server.script('listed', 'exit $1');
    const [old, failed, recent] = [
      await server.run({ name: 'listed', args: ['0'] }),
      await server.run({ name: 'listed', args: ['1'] }),
      await server.run({ name: 'listed', args: ['0'] }),
    ];
    const ids = async (filter) =>
      (await server.client.executions.listThin({ name: 'listed', ...filter })).items.map(
        ({ executionId }) => executionId,
      );
    expect(await ids({})).toEqual([recent, failed, old].map(({ executionId }) => executionId));
    expect(await ids({ state: ['failed', 'lost'] })).toEqual([failed.executionId]);
    expect(await ids({ fromDate: failed.startTime, state: 'completed' })).toEqual([
      recent.executionId,
    ]);
    expect(await ids({ toDate: old.startTime })).toEqual([old.executionId]);
    expect(await ids({ sort: 'exit_code,desc', size: 1 })).toEqual([failed.executionId]);
  });

  it('can be followed as a stream', async () => {
    const release = join(server.folder, 'stream-release');
    await server.script('streamed', `echo one; ${until(release)}; echo two`);
    const { executionId } = await server.client.tasks.launch({ name: 'streamed' });
    const response = await server.fetch(`/tasks/logs/streamed-${executionId}?follow=true`);
    const seen = [];
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      seen.push(text);
      writeFileSync(release, '');
    }
    expect(seen).toEqual(['one\n', 'two\n']);
  });

  it('are cleaned up only once they have ended', async () => {
    const release = join(server.folder, 'clean-release');
    await server.script('messy', `touch litter; pwd; [ -z "$1" ] || { ${until(release)}; }`);
    const [kept, removed] = [
      await server.run({ name: 'messy' }),
      await server.run({ name: 'messy' }),
    ];
    const running = await server.client.tasks.launch({ name: 'messy', args: ['wait'] });
    await reaches(server, running.executionId, 'running');
    expect(
      (await call('DELETE', `/tasks/executions/${running.executionId}?action=REMOVE_DATA`)).status,
    ).toBe(409);

    await call('DELETE', `/tasks/executions/${kept.executionId}`);
    await eventually(() =>
      expect([kept, removed].map(({ log }) => existsSync(log.trim()))).toEqual([false, true]),
    );
    expect(await server.client.executions.log(kept.executionId)).toBe(kept.log);

    await call('DELETE', '/tasks/definitions/messy?cleanup=true');
    expect((await server.client.executions.list({ name: 'messy' })).items).toMatchObject([
      { executionId: running.executionId },
    ]);
    await eventually(() => expect(existsSync(removed.log.trim())).toBe(false));
    writeFileSync(release, '');
    expect((await server.client.executions.wait(running.executionId)).state).toBe('completed');
  });

  it('leave an audit trail', async () => {
    await server.script('audited', 'sleep 600');
    await server.client.executions.stop(
      (await server.client.tasks.launch({ name: 'audited' })).executionId,
    );
    await server.client.tasks.destroy('audited');
    const { items } = await server.client.auditRecords({
      operations: ['TASK'],
      size: 2000,
      fromDate: new Date(0),
    });
    expect(
      items
        .filter(({ correlationId }) => correlationId === 'audited')
        .map(({ auditAction, createdBy }) => `${auditAction} ${createdBy}`),
    ).toEqual(['CREATE admin', 'DEPLOY admin', 'UNDEPLOY admin', 'DELETE admin']);
    expect((await call('GET', `/audit-records/${items[0].auditRecordId}`)).body).toEqual(items[0]);
  });
});

describe("a user's mistake gets a 4xx that names the cause", () => {
  it.each([
    ['POST', '/tasks/definitions?name=x&definition=report+--a', 400, /^112E:\(pos 10\)/],
    ['POST', '/tasks/definitions?name=a.b&definition=report', 400, /^123E/],
    [
      'POST',
      '/tasks/definitions?name=x&definition=absent',
      404,
      /'task:absent' application could not be found/,
    ],
    [
      'POST',
      '/tasks/definitions?name=x&definition=report&properties=deployer.report.timeout%3Dsoon',
      400,
      /"timeout" is "soon"/,
    ],
    ['POST', '/tasks/definitions?name=x', 400, /'definition' is not present/],
    [
      'POST',
      '/apps/tusk/x?uri=file:///x',
      400,
      /'type' must contain one of the following values: 'app, source, processor, sink, task'/,
    ],
    ['POST', '/apps/task/x?uri=classpath:x', 400, /classpath/],
    ['POST', '/apps/task/a:b?uri=file:///x', 400, /"a:b" is not allowed/],
    ['POST', '/tasks/executions/launch?name=absent', 404, /named absent/],
    ['POST', '/tasks/executions/launch?name=report&properties=colour%3Dred', 400, /Not 'colour'/],
    [
      'POST',
      '/tasks/executions/launch?name=report&properties=version.report%3D9',
      404,
      /task:report:9/,
    ],
    ['POST', '/tasks/executions/999999', 404, /id 999999/],
    ['GET', '/tasks/executions/abc', 400, /'id' is not valid/],
    ['GET', '/tasks/executions?name=absent', 404, /named absent/],
    ['GET', '/tasks/executions?name=a%00', 400, /NUL/],
    ['GET', '/tasks/executions?state=done', 400, /queued, starting/],
    ['GET', '/tasks/executions?sort=id;drop', 400, /Cannot sort by/],
    ['GET', '/tasks/executions?fromDate=2027-02-30', 400, /ISO 8601/],
    ['GET', '/audit-records?fromDate=2027-02-02&toDate=2027-02-01', 400, /after/],
  ])('%s %s', async (method, path, status, message) => {
    expect(errorOf(await call(method, path))).toMatchObject({
      status,
      message: expect.stringMatching(message),
    });
  });

  it.each([
    ['{"name":', 400, /cannot be read/],
    ['{"name":"report","args":"x"}', 400, /args: .*expected array/],
    ['{"name":"report","argz":[]}', 400, /argz/],
    ['null', 400, /expected object/],
    ['[{"name":"report"},{}]', 400, /Launch request 2 is not valid/],
    [JSON.stringify(Array(10_001).fill({})), 413, /limit is 10000/],
  ])('body %#', async (body, status, message) => {
    expect(errorOf(await postJson(body))).toMatchObject({
      status,
      message: expect.stringMatching(message),
      remedy: expect.any(String),
    });
  });
});

it('serves every link of its root that needs no parameter', async () => {
  const hrefs = Object.values((await call('GET', '/')).body._links)
    .flat()
    .filter(({ href }) => !href.includes('{'))
    .map(({ href }) => href.slice(server.url.length));
  expect(hrefs).toContain('/tasks/executions/current');
  // These take no GET, in SCDF either.
  for (const href of hrefs.filter((each) => !/^\/(tools|streams\/(deployments|logs)$)/.test(each)))
    expect([href, (await server.fetch(href)).status]).toEqual([href, 200]);
});

it('tells its version only to a caller with a token', async () => {
  const anonymous = await fetch(`${server.url}/management/info`);
  expect(await anonymous.json()).toEqual({ app: { name: 'Millrace' } });
  expect((await call('GET', '/management/info')).body.app.version).toMatch(/^\d+\.\d+/);
});

it('refuses a file in a multipart form', async () => {
  const body = new FormData();
  body.append('apps', new Blob(['task.a=file:/opt/a-1.0.jar']), 'apps.properties');
  const response = await server.fetch('/apps', { method: 'POST', body });
  expect(response.status).toBe(400);
  expect(await response.text()).toContain('is a file, not a field');
});
