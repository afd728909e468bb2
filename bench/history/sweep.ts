import { run } from '@millrace/testing';
import { type Bench, elapsedMs, median, sampleMs } from '../bench.js';
import { runCommand } from '../command.js';
import { type Rest, restAt } from '../rest.js';
import { startMillrace } from '../servers.js';
import { BUSY_TASK, fillStore } from './fill.js';
import { allLists, p95Ms, SHARED_LISTS } from './queries.js';
import { COMMAND_TOUR, READS, requestTour } from './tours.js';

const EXECUTIONS = 1_000_000;
const LARGE_PAGE = 200;

/** Times the REST API and the commands on a large store. Each part prints its slowest first. */
export default async function sweep(bench: Bench): Promise<void> {
  const executions = bench.sized(EXECUTIONS);
  const server = await startMillrace(bench);
  await fillStore(server, executions);
  const { ask } = restAt(bench, server);
  const { rounds } = bench.options;
  const asked = new Set<string>();
  const send: Rest['ask'] = (request, body) => (asked.add(request), ask(request, body));

  const lists = allLists(executions);
  const largePages = lists
    .filter((list) => !list.includes('size='))
    .map((list) => `${list}&size=${LARGE_PAGE}`);
  for (const requests of [[...lists, ...READS], largePages]) {
    const times = new Map<string, number[]>();
    for (const request of requests) {
      await send(request);
      times.set(`${request}, p95`, [await p95Ms(() => ask(request))]);
    }
    report(bench, times);
  }

  const { token } = await ask<{ token: string }>(
    'POST /security/tokens',
    JSON.stringify({ name: 'limited', roles: ['VIEW'], tasks: [BUSY_TASK] }),
  );
  const limited = restAt(bench, { url: server.url, token });
  const limitedTimes = new Map<string, number[]>();
  for (const request of Object.values(SHARED_LISTS).filter((list) => !list.includes('audit')))
    limitedTimes.set(`${request} with one task's token, p95`, [
      await p95Ms(() => limited.ask(request)),
    ]);
  report(bench, limitedTimes);

  const tours = Array.from({ length: rounds }, (_, round) => requestTour(100 + round));
  const requestTimes =
    tours[0]?.map((step): [string, number[]] => [String([step].flat()[0]), []]) ?? [];
  for (const tour of tours) {
    for (const [index, step] of tour.entries())
      requestTimes[index]?.[1].push(
        await elapsedMs(() => (typeof step === 'string' ? send(step) : send(...step))),
      );
  }
  report(bench, new Map(requestTimes));

  const commandTimes = new Map(COMMAND_TOUR.map((words) => [words, [] as number[]]));
  for (let round = 0; round < rounds; round++) {
    const bare = median(await sampleMs(() => run(process.execPath, ['-e', '0']), 5));
    for (const [words, times] of commandTimes)
      times.push((await elapsedMs(() => runCommand(server, words))) - bare);
  }
  report(
    bench,
    new Map(
      [...commandTimes].map(([words, times]) => [`millrace ${words}, over bare node`, times]),
    ),
  );

  console.log(`Not timed here: ${(await endpointsBesides(asked, ask)).join(', ')}.`);
}

function report(bench: Bench, times: Map<string, number[]>): void {
  for (const [work, values] of [...times].sort(([, a], [, b]) => median(b) - median(a)))
    bench.report({ work, unit: 'ms', values });
}

async function endpointsBesides(asked: Set<string>, ask: Rest['ask']): Promise<string[]> {
  const { paths } = await ask<{ paths: Record<string, object> }>('GET /openapi.json');
  return Object.entries(paths)
    .flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
    )
    .filter((endpoint) => {
      const pattern = RegExp(`^${endpoint.replace(/\{\w+\}/g, '[^/?]+')}(\\?|$)`);
      return !asked.values().some((request) => pattern.test(request));
    });
}
