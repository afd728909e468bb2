import { setTimeout as sleep } from 'node:timers/promises';
import { type ProcessIdentity, signalProcess } from '@millrace/processes';
import { processOf, readJournal } from './journal.js';
import type { FaultyProxy } from './proxy.js';
import type { Random } from './random.js';
import type { Replica } from './replica.js';
import type { Stage } from './stage.js';

interface Fault {
  /** One fault at a time has a target. */
  target: string;
  /** Does the harm, and resolves when it is undone. False if it found nothing to harm. */
  inflict(): Promise<unknown>;
}

interface Circumstances {
  stage: Stage;
  random: Random;
  /** How long the harm lasts. */
  ms: number;
  /** The replicas that may be ended. */
  mortal: Replica[];
}

interface FaultKind {
  weight: number;
  applies?(stage: Stage): boolean;
  plan(circumstances: Circumstances): Fault;
}

const isLauncher = ({ name }: Replica): boolean => name.startsWith('launcher');

/** Launchers have the most to lose, so they get about half of the harm. */
function victim(replicas: Replica[], random: Random): Replica {
  return random.pick(random.oneIn(3) ? replicas.filter(isLauncher) : replicas);
}

function ending(weight: number, signal: NodeJS.Signals): FaultKind {
  return {
    weight,
    plan({ mortal, random, ms }) {
      const replica = victim(mortal, random);
      const inflict = (): Promise<void> =>
        replica
          .stop(signal)
          .then(() => sleep(ms))
          .then(() => replica.start());
      return { target: replica.name, inflict };
    },
  };
}

function onLink(weight: number, harm: (link: FaultyProxy, ms: number) => Promise<void>): FaultKind {
  return {
    weight,
    plan({ stage, random, ms }) {
      const { name, databaseLink } = victim(stage.replicas, random);
      const own: [string, FaultyProxy] = [`${name} to PostgreSQL`, databaseLink];
      const [target, link] = random.pick<[string, FaultyProxy]>([
        own,
        own,
        own,
        stage.brokerLink ? ['all to the broker', stage.brokerLink] : own,
        random.oneIn(2)
          ? ['all to the gateways', stage.gatewayLink]
          : ['jobs to their table', stage.targetLink],
      ]);
      return { target, inflict: () => harm(link, ms) };
    },
  };
}

function liveTasks(stage: Stage): ProcessIdentity[] {
  return readJournal(stage.folder)
    .slice(-100)
    .flatMap((start) => (start.code === undefined && processOf(start)) || []);
}

function onTask(
  weight: number,
  harm: (task: ProcessIdentity, ms: number) => Promise<void>,
): FaultKind {
  return {
    weight,
    plan: ({ stage, random, ms }) => ({
      target: 'a task',
      async inflict() {
        for (let tries = 0; tries < 50; tries++) {
          const tasks = liveTasks(stage);
          if (tasks.length > 0) return harm(random.pick(tasks), ms);
          await sleep(200);
        }
        return false;
      },
    }),
  };
}

function onPostgres(weight: number, signals: ('SIGINT' | 'SIGQUIT' | 'SIGKILL')[]): FaultKind {
  return {
    weight,
    plan: ({ stage, random, ms }) => ({
      target: 'PostgreSQL',
      async inflict() {
        await stage.stopPostgres(random.pick(signals));
        await sleep(ms / 2);
        await stage.startPostgres();
      },
    }),
  };
}

export const FAULTS: Record<string, FaultKind> = {
  'kill service': ending(9, 'SIGKILL'),
  'drain service': ending(2, 'SIGTERM'),
  'freeze service': {
    weight: 10,
    plan({ stage, random, ms }) {
      const replica = victim(stage.replicas, random);
      return {
        target: replica.name,
        async inflict() {
          replica.signal('SIGSTOP');
          await sleep(ms);
          replica.signal('SIGCONT');
        },
      };
    },
  },
  'kill supervisor': {
    weight: 2,
    plan({ mortal, random }) {
      const launcher = random.pick(mortal.filter(isLauncher));
      return {
        target: `supervisor of ${launcher.name}`,
        async inflict() {
          const { supervisor } = launcher;
          return supervisor !== null && signalProcess(supervisor, 'SIGKILL');
        },
      };
    },
  },
  'kill task': onTask(7, async (task) => signalProcess(task, 'SIGKILL')),
  'freeze task': onTask(2, async (task, ms) => {
    signalProcess(task, 'SIGSTOP');
    await sleep(ms);
    signalProcess(task, 'SIGCONT');
  }),
  'restart PostgreSQL': onPostgres(1, ['SIGINT']),
  'crash PostgreSQL': onPostgres(1, ['SIGQUIT', 'SIGKILL']),
  'crash broker': {
    weight: 1,
    applies: ({ broker }) => broker !== undefined,
    plan: ({ stage }) => ({ target: 'the broker', inflict: async () => stage.broker?.restart() }),
  },
  'cut connections': onLink(8, async (link, ms) => {
    link.refusing = true;
    link.cut();
    await sleep(ms);
    link.refusing = false;
  }),
  'lose replies': onLink(7, async (link, ms) => {
    link.losingReplies = true;
    await sleep(ms);
    link.cut();
    link.losingReplies = false;
  }),
  'delay connections': onLink(6, async (link, ms) => {
    link.delayMs = Math.ceil(ms / 4);
    await sleep(ms);
    link.delayMs = 0;
  }),
  'fill log disk': {
    weight: 3,
    applies: ({ launchers }) => launchers.every(({ disk }) => disk),
    plan({ stage, random, ms }) {
      const { name, disk } = random.pick(stage.launchers);
      return {
        target: `disk of ${name}`,
        async inflict() {
          // Whatever the launcher deletes is taken too.
          for (const end = Date.now() + ms; Date.now() < end; await sleep(50)) disk?.fill();
          disk?.free();
        },
      };
    },
  },
};
