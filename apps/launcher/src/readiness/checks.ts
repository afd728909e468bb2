import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeError, errorCode, NOT_READY_EXIT_CODE } from '@millrace/contracts';
import {
  furnish,
  Masker,
  prepareGuest,
  removeWorkDirectory,
  type TaskSpec,
} from '@millrace/platforms';
import { givesRow, isConnectionError } from '@millrace/store';

export const CHECK_TIMEOUT_MS = 30_000;
const KEPT_OUTPUT = 8192;
const SHOWN_OUTPUT = 500;
const QUERY_CANCELLED = '57014';
const TOO_SLOW = `the check took more than ${CHECK_TIMEOUT_MS / 1000} seconds.`;

/** A check that fails throws instead. */
export type Finding = { ready: true } | { ready: false; why: string };

const READY: Finding = { ready: true };
const notYet = (why: string): Finding => ({ ready: false, why });

export async function checkFile(path: string): Promise<Finding> {
  try {
    await stat(path);
    return READY;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return notYet(`the file ${path} is not there.`);
    throw error;
  }
}

/** Placeholders are sent as parameters, so that their values stay data. Quotes around one are dropped. */
export async function checkQuery(
  url: string,
  query: string,
  placeholders: Record<string, string> = {},
): Promise<Finding> {
  if (!/^postgres(ql)?:\/\//.test(url))
    throw new Error('"ready-check-database" is not a postgres:// URL.');
  const values: string[] = [];
  const text = query.replace(/('?)\$\{([^${}]+)\}\1/g, (_, _quote, name: string) => {
    if (!Object.hasOwn(placeholders, name))
      throw new Error(`Its query uses \${${name}}, which this launch does not have.`);
    return `$${values.push(placeholders[name] ?? '')}`;
  });
  try {
    const found = await givesRow(url, { text, values }, CHECK_TIMEOUT_MS);
    return found ? READY : notYet('its query gives no row.');
  } catch (error) {
    const message = describeError(error);
    if (errorCode(error) === QUERY_CANCELLED || message === 'Query read timeout')
      return notYet(TOO_SLOW);
    if (isConnectionError(error) || message === 'timeout expired')
      return notYet(`its database cannot be reached (${message}).`);
    throw error;
  }
}

/** Runs a program in an empty folder. It answers with its exit code, and explains in its output. */
export async function checkProgram(
  spec: TaskSpec,
  isNotYet: (code: number) => boolean,
  closing: AbortSignal,
): Promise<Finding> {
  const scratch = await mkdtemp(join(tmpdir(), 'millrace-check-'));
  const { user, secrets } = spec;
  const guest = user && prepareGuest(join(scratch, 'guest'), user);
  const { command, args, env } = user && guest ? furnish(guest, spec, user, []) : spec;
  const deadline = AbortSignal.timeout(CHECK_TIMEOUT_MS);
  const child = spawn(command, args, {
    cwd: guest ? join(guest, 'work') : scratch,
    env,
    uid: user?.uid,
    gid: user?.gid,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(-KEPT_OUTPUT)));
  child.once('exit', () => killGroup(child.pid));
  try {
    const [code, signal] = (await once(child, 'close', {
      signal: AbortSignal.any([deadline, closing]),
    })) as [number | null, string | null];
    if (code === 0) return READY;
    const said = new Masker(secrets).whole(output).trim().slice(-SHOWN_OUTPUT);
    if (code !== null && isNotYet(code)) return notYet(said || 'its check says so.');
    throw new Error(
      `It ${signal ? `was killed by ${signal}` : `exited with code ${code}`}. ${said}`,
    );
  } catch (error) {
    if (child.exitCode === null && child.signalCode === null) killGroup(child.pid);
    if (deadline.aborted) return notYet(TOO_SLOW);
    throw error;
  } finally {
    if (guest) await removeWorkDirectory(join(scratch, 'guest'));
    await rm(scratch, { recursive: true, force: true });
  }
}

export const taskSaysNotYet = (code: number): boolean => code === NOT_READY_EXIT_CODE;
/** 1 is how `test` and `grep` say no. */
export const commandSaysNotYet = (code: number): boolean => code === 1 || taskSaysNotYet(code);

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // Nothing is left of it.
  }
}
