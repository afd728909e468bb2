import { format } from 'date-fns/format';
import type { BuiltInApp } from '../app.js';
import { MESSAGE_ID, stableId } from '../message.js';
import { poller } from './poller.js';

const JAVA_LETTERS = { useAdditionalWeekYearTokens: true, useAdditionalDayOfYearTokens: true };

export const timeSource: BuiltInApp = (options) => {
  const pattern = options.parsed('date-format', 'a Java date pattern', (java) => {
    // Java's pattern letters are Unicode's, apart from its zone offset.
    const unicode = java.replace(/'[^']*'|Z+/g, (part) => (part.startsWith('Z') ? 'xx' : part));
    return format(0, unicode, JAVA_LETTERS) ? unicode : null;
  });
  const keepPolling = poller(options);
  return ({ name, stopping, emit }) => ({
    work: keepPolling(stopping, (due, round) => {
      const headers = { contentType: 'text/plain', [MESSAGE_ID]: stableId(name, due, round) };
      return emit([{ payload: format(Date.now(), pattern, JAVA_LETTERS), headers }]);
    }),
  });
};
