// Runs in a worker: it gives each text to a parser, and answers with how that ended.
import { parentPort } from 'node:worker_threads';
import { parseImportFile, redactUri, versionOf } from '@millrace/artifacts';
import { maskArguments, MillraceError, parseArguments, parseProperties } from '@millrace/contracts';
import * as dsl from '@millrace/dsl';
import { parseDuration } from '@millrace/settings';
import { parseCommands } from '../../apps/cli/src/shell/command-line.js';
import { readContext } from '../../libs/batch-store/src/contexts/read-context.js';
import { csvRows } from '../../libs/batch/src/files/csv-syntax.js';
import { parseBrokerUrl } from '../../libs/broker/src/remote/broker-url.js';
import { parseInterval } from '../../libs/launch/src/admission/interval.js';
import { fillPlaceholders } from '../../libs/launch/src/placeholders.js';
import { Timetable } from '../../libs/schedules/src/timetable.js';
import { splitKey } from '../../libs/settings/src/entry.js';
import { compileExpression } from '../../libs/stream-apps/src/expression/expression.js';
import { splitList } from '../../libs/stream-apps/src/expression/tokens.js';
import { bindNames } from '../../libs/stream-apps/src/postgres.js';
import type { Language } from './languages.js';

const message = { payload: '{"a":[1,"b"],"n":9007199254740993}', headers: { a: 'b' } };
const onPayload = ['payload.a', 'payload > 1', 'payload.trim()', "#jsonPath(payload, '$..a')"].map(
  (source) => compileExpression(source),
);

const PARSERS: Record<Language, (text: string) => unknown> = {
  'task DSL'(text) {
    const task = dsl.parseTask('t', text);
    return [dsl.printTask(task), dsl.toGraph(task)];
  },
  'stream DSL': (text) => dsl.printStream(dsl.parseStream('s', text)),
  properties: parseProperties,
  arguments: (text) => maskArguments([text, ...parseArguments(text)]),
  placeholders: (text) => fillPlaceholders(text, { a: 'b' }),
  'property keys': splitKey,
  commands: (text) => parseCommands(text, 'a file'),
  expressions: (text) => compileExpression(text)(message),
  payloads(payload) {
    for (const evaluate of onPayload) {
      try {
        evaluate({ payload });
      } catch (error) {
        if (!(error instanceof MillraceError)) throw error;
      }
    }
  },
  'option lists': splitList,
  'SQL with names': (text) => bindNames(text, () => [1]),
  'JSON contexts': (text) => readContext(text, 'boot2'),
  'Java contexts': (hex) =>
    readContext(Buffer.from(`aced0005${hex}`, 'hex').toString('base64'), 'boot3'),
  intervals: parseInterval,
  durations: parseDuration,
  async cron(expression) {
    const timetable = await Timetable.of({ expression, timeZone: 'Europe/Berlin' });
    return [timetable.preview(new Date(1.8e12), 3), timetable.before(new Date(1.8e12))];
  },
  'app URIs': (text) => [redactUri(text), versionOf(text)],
  'import files': parseImportFile,
  'broker URLs': parseBrokerUrl,
  CSV: (text) => Array.fromAsync(csvRows('a file', [{ text: `${text}\n`, firstLine: 1 }], ',')),
};

parentPort.on('message', async ({ language, text }) => {
  const before = process.threadCpuUsage();
  let outcome = 'read';
  try {
    await PARSERS[language](text);
  } catch (error) {
    outcome = error instanceof MillraceError ? 'refused' : `crashed: ${error.stack.slice(0, 500)}`;
  }
  parentPort.postMessage({ outcome, cpuMs: process.threadCpuUsage(before).user / 1000 });
});
