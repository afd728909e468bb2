import { randomUUID } from 'node:crypto';
import { type BuiltInApp, inTurn } from '../app.js';
import { toBoolean, toStructure, toText } from '../expression/values.js';
import { lineFormat, readLines } from '../lines.js';
import { type Message, MESSAGE_ID, numbered, withPayload } from '../message.js';
import type { Options } from '../options.js';

/** As in Spring, a null result sends nothing. */
export function reply(to: Message, payload: unknown): Message[] {
  return payload === null || payload === undefined ? [] : [withPayload(to, payload)];
}

export const bridge: BuiltInApp = () => () => ({ handle: (message) => [message] });

export const filter: BuiltInApp = (options) => {
  const keeps = options.expression('expression');
  return () => ({ handle: (message) => (toBoolean(keeps(message)) ? [message] : []) });
};

export const transform: BuiltInApp = (options) => {
  const evaluate = options.expression('expression');
  return () => ({ handle: (message) => reply(message, evaluate(message)) });
};

export const splitter: BuiltInApp = (options) => {
  const partsOf = splitting(options);
  const applySequence = options.flag('apply-sequence');
  const handle = async (message: Message): Promise<Message[]> => {
    const parts = (await partsOf(message)).flatMap((part) => reply(message, part));
    if (!applySequence) return numbered(parts);
    const correlationId = message.headers[MESSAGE_ID] ?? randomUUID();
    const sequenceSize = String(parts.length);
    return numbered(parts).map(({ payload, headers }, index) => ({
      payload,
      headers: { ...headers, correlationId, sequenceNumber: String(index + 1), sequenceSize },
    }));
  };
  return (context) => ({ handle: inTurn(context, handle) });
};

function splitting(options: Options): (message: Message) => unknown[] | Promise<unknown[]> {
  options.atMostOne(
    'expression',
    'delimiters',
    options.has('charset') ? 'charset' : 'file-markers',
  );
  if (options.has('file-markers') || options.has('charset')) {
    const format = lineFormat(options, 'file-markers');
    return async ({ payload }) => {
      const all: string[][] = [];
      for await (const lines of readLines(toText(payload), format)) all.push(lines);
      return all.flat();
    };
  }
  if (options.has('delimiters')) {
    const escapes = { '\\n': '\n', '\\r': '\r', '\\t': '\t' } as Record<string, string>;
    const characters = options
      .text('delimiters')
      .replace(/\\[nrt]/g, (escape) => escapes[escape] ?? '');
    const delimiter = new RegExp(`[${RegExp.escape(characters)}]`);
    return ({ payload }) => toText(payload).split(delimiter).filter(Boolean);
  }
  const evaluate = options.optionalExpression('expression');
  return (message) => {
    const { payload } = message;
    const isList = typeof payload === 'string' && /^\s*\[/.test(payload);
    const value = evaluate ? evaluate(message) : isList ? toStructure(payload) : payload;
    return Array.isArray(value) ? value : [value];
  };
}
