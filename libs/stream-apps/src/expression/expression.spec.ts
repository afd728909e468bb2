import { MillraceError } from '@millrace/contracts';
import * as fc from 'fast-check';
import { compileExpression } from './expression.js';
import { javaHashCode, partitionOf } from './java-hash.js';
import { toText } from './values.js';

const order = '{"id":9007199254740993,"total":7,"ship-to":"Cork","items":[{"n":1},{"n":3}]}';
const evaluate = (source, payload: unknown = order) =>
  compileExpression(source)({ payload, headers: { size: '12', and: 'x' } });

describe('expressions', () => {
  it.each([
    ["#jsonPath(payload, '$.total') / 2", 3],
    ['payload.total / 2.0', 3.5],
    ['1 + 2 * -3 % 4', -1],
    ["#jsonPath(payload, '$.items[?(@.n > 1)].n')", [3]],
    ["#jsonPath(payload, '$.ship-to')", 'Cork'],
    ["payload['items'][1].n + payload.items.size()", 5],
    ['payload.id + 1', 9007199254740994n],
    ["headers['size'] gt 9 and not (headers[size] == 13)", true],
    ["headers.and + 1 + 'it''s'", "x1it's"],
    ["headers.none?.trim() ?: 'none'", 'none'],
    ['payload.total > 5 ? {big: true, all: {1, 2}} : {:}', { big: true, all: [1, 2] }],
    ["'a,b,,'.split(',')", ['a', 'b']],
    ["'a.b'.replace('.', '$&') + 'ab'.replaceAll('(a)', '$1$0')", 'a$&baab'],
    ["'abc' matches 'b' or 'ABC'.matches('(?i)a.c')", true],
    ["T(java.lang.Integer).parseInt(' 4'.trim()) + 'abc'.substring(1).length()", 6],
    ['payload.constructor ?: payload.__proto__', null],
  ])('evaluates %s', (source, value) => {
    expect(evaluate(source)).toEqual(value);
  });

  it('reads bytes as text, but passes a bare payload on as it is', () => {
    expect(evaluate('new String(payload).toUpperCase()', Buffer.from('é'))).toBe('É');
    expect(evaluate('payload', Buffer.from([255]))).toEqual(Buffer.from([255]));
  });

  it('keeps every digit of a large number', () => {
    expect(toText(evaluate("#jsonPath(payload, '$')"))).toBe(order);
  });

  it.each([
    "T(java.lang.Runtime).getRuntime().exec('x')",
    "new java.io.File('/')",
    'payload.getClass()',
    '@bean',
    'payload = 1',
    'payload.items.![n]',
    '#jsonPath(payload, headers.path)',
    "#jsonPath(payload, '$[')",
    'payload matches headers.pattern',
    "payload matches '\\p{L}'",
    "'open",
    '${1}<18',
    '('.repeat(200),
  ])('refuses %s before any message', (source) => {
    expect(() => compileExpression(source)).toThrow('of the expression');
  });

  it.each([
    "#jsonPath(payload, '$.none')",
    'payload.total / 0',
    "'a'.substring(2)",
    'headers.none.trim()',
  ])('blames the message when %s has no value', (source) => {
    expect(() => evaluate(source)).toThrow(expect.objectContaining({ code: 'EXPRESSION_FAILED' }));
  });

  it('ends a match that would backtrack for years', () => {
    expect(evaluate("payload matches '(a+)+'", `${'a'.repeat(80)}!`)).toBe(false);
  });

  it('answers any text with a value or a MillraceError', async () => {
    const pieces = fc.constantFrom(
      ...'payload headers . ?. [ ] ( ) { } : , ? + / == and ! 1 0.5 null total size()'.split(' '),
      "'a'",
      ' ',
    );
    await fc.assert(
      fc.property(fc.string({ unit: pieces, maxLength: 8 }), (source) => {
        try {
          expect(evaluate(source)).not.toBeUndefined();
        } catch (error) {
          expect(error).toBeInstanceOf(MillraceError);
        }
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe('partitions', () => {
  it.each([
    ['abc', 96354],
    ['order-42', 1234255197],
    [-7, -7],
    [2 ** 32 + 2, 3],
    [1.5, 1073217536],
    [true, 1231],
  ])('hashes %s as Java does', (key, hash) => {
    expect(javaHashCode(key)).toBe(hash);
  });

  it('takes the absolute value, and 0 for the one that has none', () => {
    expect([partitionOf(-7, 4), partitionOf('polygenelubricants', 3)]).toEqual([3, 0]);
    expect(() => partitionOf(null, 2)).toThrow('cannot be a key');
  });
});
