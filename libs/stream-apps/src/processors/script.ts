import { once } from 'node:events';
import { Script } from 'node:vm';
import { Worker } from 'node:worker_threads';
import { describeError } from '@millrace/contracts';
import { getProperties } from 'properties-file';
import { readPropertiesFile } from '@millrace/settings';
import { type BuiltInApp, inTurn } from '../app.js';
import { toText } from '../expression/values.js';
import type { Message } from '../message.js';
import { invalidOption } from '../options.js';
import { reply } from './simple.js';

const HEAP_MB = 256;

/** Runs in the thread. The message reaches the script as values, never as part of its text. */
const THREAD = `
  const { parentPort, workerData: { code, variables } } = require('node:worker_threads');
  const vm = require('node:vm');
  const script = new vm.Script(code, { filename: 'script' });
  const context = vm.createContext({}, { microtaskMode: 'afterEvaluate' });
  parentPort.on('message', (message) => {
    try {
      const result = script.runInContext(Object.assign(context, variables, message));
      if (typeof result?.then === 'function') throw new Error('A script cannot return a promise.');
      parentPort.postMessage({ json: JSON.stringify(result) ?? 'null' });
    } catch (error) {
      parentPort.postMessage({ error: String(error) });
    }
  });
  parentPort.postMessage('ready');`;

export const script: BuiltInApp = (options) => {
  options.oneOf('language', ['javascript', 'js']);
  const code = runnable(options.text('script'));
  const timeoutMs = options.duration('timeout');
  const written = getProperties((options.optional('variables') ?? '').replaceAll('\\n', '\n'));
  const location = options.optional('variables-location')?.replace(/^file:(\/\/)?/, '');
  return (context) => {
    const variables = { ...(location && readPropertiesFile(location)), ...written };
    const thread = new ScriptThread({ code, variables }, timeoutMs);
    return {
      handle: inTurn({ ...context, concurrency: 1 }, async (message) =>
        reply(message, await thread.run(message)),
      ),
      close: () => thread.end(),
    };
  };
};

/** Its result is the value of its last statement or, if it has one, of its `return`. */
function runnable(written: string): string {
  // The stock processor's notation: `\n` for a line break, and `""` for a quote within quotes.
  const unquoted = /^".*"".*"$/s.test(written)
    ? written.slice(1, -1).replaceAll('""', '"')
    : written;
  const forms = [unquoted.replaceAll('\\n', '\n'), written].flatMap((text) => [
    `{${text}\n}`,
    `(() => {${text}\n})()`,
  ]);
  let mistake: unknown;
  for (const form of forms) {
    try {
      new Script(form);
      return form;
    } catch (error) {
      mistake = error;
    }
  }
  throw invalidOption(`The script is not valid JavaScript: ${describeError(mistake)}.`);
}

/** A thread of its own, so that a script which loops holds up nothing else and can be ended. */
class ScriptThread {
  private worker: Worker | undefined;

  constructor(
    private readonly workerData: { code: string; variables: Record<string, string> },
    private readonly timeoutMs: number,
  ) {}

  async run({ payload, headers }: Message): Promise<unknown> {
    const answer = await this.ask({ payload: toText(payload), headers }).catch(
      async (error: Error) => {
        await this.end();
        throw new Error(
          error.name === 'AbortError'
            ? `The script was cut off after ${this.timeoutMs} ms.`
            : `The script's thread failed: ${error.message}`,
        );
      },
    );
    if ('error' in answer) throw new Error(`The script failed: ${answer.error}`);
    return JSON.parse(answer.json);
  }

  async end(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.terminate();
  }

  private async ask(message: Message): Promise<{ json: string } | { error: string }> {
    const worker = this.worker ?? (await this.begin());
    worker.postMessage(message);
    const cutOff = new AbortController();
    const timer = setTimeout(() => cutOff.abort(), this.timeoutMs);
    const [answer] = await once(worker, 'message', cutOff).finally(() => clearTimeout(timer));
    return answer as { json: string } | { error: string };
  }

  private async begin(): Promise<Worker> {
    const worker = new Worker(THREAD, {
      eval: true,
      env: {},
      execArgv: [],
      workerData: this.workerData,
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
    });
    // Between messages it can fail too, by a rejected promise. The next message gets a new one.
    worker.on('error', () => this.worker === worker && (this.worker = undefined));
    this.worker = worker;
    await once(worker, 'message');
    return worker;
  }
}
