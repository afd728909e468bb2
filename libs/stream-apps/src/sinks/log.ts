import type { BuiltInApp } from '../app.js';
import { toText } from '../expression/values.js';

export const logSink: BuiltInApp = (options) => {
  const evaluate = options.expression('expression');
  const level = options.oneOf('level', ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL']);
  const name = options.text('name');
  return ({ log }) => ({
    handle(message) {
      log(`${level} ${name} : ${toText(evaluate(message))}`);
      return [];
    },
  });
};
