import { appendFileSync, writeFileSync } from 'node:fs';
import { type DataAccess, dataAccess } from './data-access.js';

export interface Task extends DataAccess {
  /** Null when the program was not started by Millrace. */
  readonly executionId: number | null;
  /** From 1. */
  readonly attempt: number;
  /** The task's properties with secrets resolved, overridden by any `--key=value` arguments. */
  readonly properties: Readonly<Record<string, string | undefined>>;
  /** The launch's own arguments. */
  readonly args: readonly string[];
  /**
   * Fires when the task is asked to stop. Reading it takes over SIGTERM and SIGINT, so the task
   * must then end by itself, within its grace period.
   */
  readonly signal: AbortSignal;
  /** In a composed task, transitions are matched against this text. */
  setExitMessage(text: string): void;
  /** Recorded with the execution. A value is one line. */
  setOutput(key: string, value: string | number | boolean): void;
}

let task: Task | undefined;

export function currentTask(): Task {
  return (task ??= readTask(process.env, process.argv.slice(2)));
}

function readTask(env: NodeJS.ProcessEnv, commandLine: string[]): Task {
  const given = JSON.parse(env.MILLRACE_PROPERTIES ?? '{}') as Record<string, string>;
  const args = commandLine.slice(Number(env.MILLRACE_PROPERTY_ARGUMENTS ?? 0));
  const options = args.map((argument) => /^--([^=]+)=(.*)$/s.exec(argument)?.slice(1));
  let stop: AbortSignal | undefined;
  return {
    ...dataAccess(env),
    executionId: env.MILLRACE_EXECUTION_ID ? Number(env.MILLRACE_EXECUTION_ID) : null,
    attempt: Number(env.MILLRACE_ATTEMPT ?? 1),
    properties: {
      ...given,
      ...Object.fromEntries(options.filter((option) => option !== undefined)),
    },
    args,
    get signal() {
      return (stop ??= stopSignal());
    },
    setExitMessage(text) {
      if (env.MILLRACE_EXIT_MESSAGE_FILE) writeFileSync(env.MILLRACE_EXIT_MESSAGE_FILE, text);
    },
    setOutput(key, value) {
      const line = `${key}=${value}`;
      if (!/^[^\s=#][^=]*$/.test(key) || /[\r\n]/.test(line)) {
        throw new TypeError(
          `The output ${JSON.stringify(key)} needs a key without "=" and a value of one line. Use JSON.stringify for longer text.`,
        );
      }
      if (env.MILLRACE_OUTPUTS_FILE) appendFileSync(env.MILLRACE_OUTPUTS_FILE, `${line}\n`);
    },
  };
}

function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGTERM', 'SIGINT'] as const) {
    process.once(name, () => controller.abort(new Error(`The task was asked to stop by ${name}.`)));
  }
  return controller.signal;
}
