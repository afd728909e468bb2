import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { parseTask, route } from '@millrace/dsl';
import { query, Topology } from '@millrace/testing';
import * as fc from 'fast-check';
import { defineRun, says, WORK } from './fixtures/composed.js';

const RUNNERS = ['composed-task-runner', 'composed-task-runner-2'];

let topology, client;
beforeAll(async () => {
  topology = await Topology.plan({
    profile: 'rabbitmq',
    replicated: ['composed-task-runner'],
    env: { MILLRACE_MAX_CONCURRENT_TASKS: '1' },
  });
  ({ client } = topology);
  const launcher = [...topology.services.keys()].find((name) => name.startsWith('launcher'));
  await topology.start('gateway', 'registry', launcher, ...RUNNERS);
  const file = join(topology.folder, 'work.sh');
  writeFileSync(file, `#!/bin/sh\n${WORK}`, { mode: 0o755 });
  await client.apps.register({ type: 'task', name: 'work', uri: pathToFileURL(file).href });
});
afterAll(() => topology.stop());

const { flow } = fc.letrec((tie) => ({
  flow: fc.array(tie('element'), { minLength: 2, maxLength: 3 }).map((each) => each.join(' && ')),
  element: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom('#', '#', "# 'FAILED'->#", "# 'ODD'->$END"),
    fc.array(tie('flow'), { minLength: 2, maxLength: 3 }).map((each) => `<${each.join(' || ')}>`),
  ),
}));
const end = fc.oneof(
  { weight: 12, arbitrary: fc.constant({ exitCode: 0 }) },
  fc.constantFrom({ exitCode: 1 }, { exitCode: 0, exitMessage: 'ODD' }),
);

/** What the graph comes to when nothing disturbs it. */
function undisturbed(text, ends) {
  const definition = parseTask('run', text.replace(/\bS\d+/g, '$&: work'));
  const outcomes = new Map();
  for (;;) {
    const { start, result } = route(definition, outcomes);
    if (result) return { ran: [...outcomes.keys()].sort(), state: result.status.toLowerCase() };
    for (const label of start) outcomes.set(label, ends[label.slice(1)]);
  }
}

it('runs each step once while runners are killed and woken twice, with one slot for all', async () => {
  const samples = await fc.sample(
    fc.tuple(flow, fc.array(end, { minLength: 500, maxLength: 500 })),
    {
      seed: 4,
      numRuns: 12,
    },
  );
  const graphs = await Promise.all(
    samples.map(async ([shape, ends], index) => {
      let steps = 0;
      const text = shape
        .replaceAll('#', () => `S${steps++}`)
        .replaceAll('$END', (_, at) => `end${at}: $END`);
      const task = await defineRun(topology, `random${index}`, text);
      ends.slice(0, steps).forEach(({ exitCode, exitMessage = '' }, step) => {
        task.does(`S${step}`, `sleep 0.02; ${says(exitMessage)}; exit ${exitCode}`);
      });
      return { task, expected: undisturbed(text, ends) };
    }),
  );
  expect(new Set(graphs.map(({ expected }) => expected.state)).size).toBe(2);

  const ids = await Promise.all(graphs.map(({ task }) => task.launch()));
  const delays = await fc.sample(fc.nat(150), { seed: 4, numRuns: 6 });
  let isOver = false;
  const ended = Promise.all(ids.map((id) => client.executions.wait(id)));
  void ended.then(() => (isOver = true));
  await Promise.all(
    RUNNERS.map(async (name, index) => {
      for (const delay of delays) {
        await sleep(delay * (index + 1));
        if (isOver) return;
        await topology.service(name).kill('SIGKILL');
        await topology.service(name).start();
        const wake = `SELECT pg_notify('millrace', 'graph ' || id) FROM unnest($1::int[]) id`;
        await query(topology.databaseUrl, wake, [ids]);
      }
    }),
  );

  for (const [index, { task, expected }] of graphs.entries()) {
    const { state, jobExecutionIds } = (await ended)[index];
    expect({ state, ran: task.ran().sort() }).toEqual(expected);
    expect(await client.jobs.steps(jobExecutionIds[0])).toHaveLength(expected.ran.length);
  }
}, 180_000);
