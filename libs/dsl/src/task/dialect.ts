import type { Dialect } from '../syntax/tokeniser.js';

export const taskDialect: Dialect = {
  blanks: /[ \t\r\n]+/y,
  // The lookahead gives back the dash of a following arrow.
  identifier: /[\w$][\w$-]*(?!(?<=-)>)/y,
  symbols: ['--', '->', '&&', '||', '<', '>', '(', ')', ':', ';', '.', '=', '*'],
  halfSymbols: new Map([
    ['&', [150, 'A single "&" means nothing; steps are joined with "&&".']],
    ['|', [151, 'A single "|" means nothing; the branches of a split are separated by "||".']],
  ]),
  unexpectedCharacterCode: 162,
};
