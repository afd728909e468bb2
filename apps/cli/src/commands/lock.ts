import { LOCK_STATES, type LockResource, type LockState } from '@millrace/contracts';
import { type Command, Option } from 'commander';
import { confirm } from '../terminal/confirm.js';
import { pageNote, table } from '../terminal/tables.js';
import { onRun, toggle, wholeNumber } from './client-command.js';

const WHOLE_SOURCE = 'all time';

interface Listing {
  dataSource?: string;
  execution?: number;
  state?: LockState;
  page?: number;
  size?: number;
}

export function addLockCommands(millrace: Command): void {
  const lock = millrace.command('lock').description('see and free the locks on data sources');

  onRun<Listing>(
    lock
      .command('list')
      .description('list who holds locks, and who waits for them')
      .option('--data-source <name>', 'only those on this data source')
      .option('--execution <id>', 'only those of this execution', wholeNumber)
      .addOption(new Option('--state <state>', 'only these').choices(LOCK_STATES))
      .option('--page <number>', 'from 0', wholeNumber)
      .option('--size <number>', 'rows in a page (default: 100)', wholeNumber),
    async ({ dataSource, execution, state, page, size = 100 }, { client, show }) => {
      const found = await client.locks.list({
        dataSource,
        executionId: execution,
        state,
        page,
        size,
      });
      show(found.items, () => lockTable(found.items) + pageNote(found));
    },
    { subject: 'dataSource', optional: true },
  );

  onRun<{ execution: number; lock?: number; force?: boolean }>(
    lock
      .command('release')
      .description('free the locks of a lost execution')
      .option('--execution <id>', "the execution's id", wholeNumber)
      .option('--lock <id>', 'only this one of its locks', wholeNumber)
      .addOption(toggle('--force', 'do not ask first')),
    async ({ execution, lock: lockId, force }, { client, show }) => {
      if (!force && (await client.executions.get(execution)).state === 'lost')
        await confirm(
          `If the process of execution ${execution} still runs, another task may write the same data. Are you sure that it is gone?`,
        );
      const freed = await client.locks.release(execution, { lockId });
      show(freed, () =>
        freed.length === 0
          ? `Execution ${execution} holds no locks`
          : freed.map((each) => `Released ${sliceOf(each)}`).join('\n'),
      );
    },
    { subject: 'execution' },
  );
}

function sliceOf({ dataSource, interval, type }: LockResource): string {
  return `${dataSource}, ${interval ?? WHOLE_SOURCE}, ${type}`;
}

export function lockLine(lock: LockResource): string {
  return `${sliceOf(lock)}: ${lock.state}${lock.version === null ? '' : `, version ${lock.version}`}`;
}

function lockTable(locks: LockResource[]): string {
  return table(locks, {
    Lock: ({ lockId }) => lockId,
    'Data Source': ({ dataSource }) => dataSource,
    Interval: ({ interval }) => interval ?? WHOLE_SOURCE,
    Type: ({ type }) => type,
    State: ({ state, holderLost }) => (holderLost ? `${state} (lost)` : state),
    Execution: ({ executionId, taskName }) => `${executionId} ${taskName}`,
    Group: ({ groupId }) => groupId,
    Priority: ({ priority }) => priority,
    Version: ({ version }) => version,
    'Waits For': ({ waitingFor }) => waitingFor,
  });
}
