import { styleText } from 'node:util';
import type { Log } from '@millrace/service';

/** One line for each entry, on standard error: JSON for a collector, or text for people. */
export function createLog(format: 'text' | 'json'): Log {
  const dim = (text: string): string => (process.stderr.isTTY ? styleText('dim', text) : text);
  return (message, fields = {}) => {
    const time = new Date().toISOString();
    if (format === 'json') return console.error(JSON.stringify({ time, message, ...fields }));
    const pairs = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
    // Messages quote users' text, which must not pass for another entry or steer the terminal.
    const text = message.replace(/[^\P{Cc}\n\t]/gu, '?').replaceAll('\n', '\n  ');
    console.error(`${dim(time)} ${text}${dim(pairs.join(''))}`);
  };
}
