import { type BuiltInApp, inTurn } from '../app.js';
import { bindNames, dataSource, namedExpressions, payloadField, run } from '../postgres.js';
import { reply } from './simple.js';

export const jdbcLookUp: BuiltInApp = (options) => {
  const connect = dataSource(options);
  const query = options.text('query');
  const parameters = namedExpressions(options.list('parameters'));
  const replyOf = options.expression('reply-expression', ['rows', 'row', 'payload', 'headers']);
  return async (context) => {
    const pool = await connect();
    return {
      handle: inTurn(context, async (message) => {
        const valuesOf = (name: string): unknown[] => [
          (parameters.get(name) ?? payloadField(name))(message),
        ];
        const rows = await run(pool, ...bindNames(query, valuesOf));
        return reply(message, replyOf({ ...message, rows, row: rows[0] ?? null }));
      }),
      close: () => pool.end(),
    };
  };
};
