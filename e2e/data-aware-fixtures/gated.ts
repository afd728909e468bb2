import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deployerProperties } from '@millrace/task';
import { eventually } from '@millrace/testing';
import { linesOf, reaches, until } from '../fixtures/observe.js';

/** Notes each start with its lock's version, and runs until the file that it is given exists. */
export const GATED = `echo "$MILLRACE_LOCK_VERSION" >> "$1.starts"; ${until('\'"$1"\'')}`;

let launched = 0;

/** Launches a task that runs until the test ends it. */
export async function launchGated(server, policy = {}, request = {}) {
  const gate = join(server.folder, `gate-${++launched}`);
  const { executionId: id, warnings } = await server.client.tasks.launch({
    name: 'gated',
    args: [gate],
    whenFull: 'queue',
    deploymentProps: deployerProperties(request.name ?? 'gated', policy),
    ...request,
  });
  const get = () => server.client.executions.get(id);
  const versions = () => linesOf(`${gate}.starts`).map(Number);
  return {
    id,
    gate,
    warnings,
    get,
    versions,
    runs: () => reaches(server, id, 'running'),
    waitsFor: (other) =>
      eventually(async () => {
        const execution = await get();
        expect(execution).toMatchObject({ state: 'queued', waitingFor: other.id });
        return execution;
      }),
    finish() {
      writeFileSync(gate, '');
      return reaches(server, id, 'completed');
    },
  };
}
