import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, type TestServer } from '@millrace/testing';
import { type Bench, inParallel } from './bench.js';
import { startMillrace } from './servers.js';
import { cpuPercent } from './usage.js';

const SCHEDULES = 10_000;
const DUE_TOGETHER = 1000;
const IDLE_MS = 5000;
const PERIOD_S = 10;

export default async function schedules(bench: Bench): Promise<void> {
  const server = await startMillrace(bench);
  const { schedules } = server.client;
  const distantHour = (new Date().getUTCHours() + 12) % 24;
  let made = 0;
  await inParallel(SCHEDULES, 8, () => {
    const isBusy = made < DUE_TOGETHER;
    return schedules.create({
      scheduleName: `s${made++}`,
      taskDefinitionName: 'nothing',
      expression: isBusy ? `*/${PERIOD_S} * * * * *` : `${made % 60} ${distantHour} * * *`,
      timeZone: 'Europe/Berlin',
      overlap: 'allow',
      paused: isBusy,
    });
  });

  const values = [await cpuPercent([Number(server.process.child.pid)], IDLE_MS)];
  bench.report({ work: "Idle server's CPU with 10,000 schedules", unit: '%', values });

  const delays: number[] = [];
  while (delays.length < bench.options.rounds) delays.push(await queueingDelayMs(server));
  bench.report({
    work: '1,000 due in one second, until the last is queued',
    unit: 'ms',
    values: delays,
  });
}

/** From their logical time until a client sees all their executions. The launcher works meanwhile. */
async function queueingDelayMs({ client }: TestServer): Promise<number> {
  const count = async (): Promise<number> => (await client.executions.list({ size: 1 })).total;
  const expected = (await count()) + DUE_TOGETHER;
  const untilDue = (): number => PERIOD_S * 1000 - (Date.now() % (PERIOD_S * 1000));
  if (untilDue() < 1000) await sleep(untilDue() + 10);
  await client.schedules.resumeAll();
  const due = Date.now() + untilDue();
  await sleep(due - Date.now());
  const reaching = (check: () => Promise<boolean>): Promise<void> =>
    eventually(async () => {
      if (!(await check())) throw new Error('The schedules did not all fire and end.');
    });
  await reaching(async () => (await count()) >= expected);
  const delay = Date.now() - due;
  await client.schedules.pauseAll();
  await reaching(async () => (await client.tasks.load())[0]?.queuedExecutionCount === 0);
  return delay;
}
