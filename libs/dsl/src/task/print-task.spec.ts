import * as fc from 'fast-check';
import { awkwardText, definitionTexts, seeded } from '../fixtures/definitions.js';
import { childDefinitions, parseTask, printTask } from '../index.js';
import { quote } from '../syntax/values.js';

describe('printTask', () => {
  it('masks values, in transition targets too', () => {
    const definition = parseTask('t', 'pull --password=pw --user=me 1->warn --password="p w"');
    expect(printTask(definition, (key, value) => (key === 'password' ? '******' : value))).toBe(
      "pull --password='******' --user=me 1->warn --password='******'",
    );
  });

  it('keeps an exit code apart from a status that looks like one', () => {
    expect(printTask(parseTask('t', 'run 07->x "7"->y'))).toBe("run 07->x '7'->y");
  });

  it('prints any definition so that it parses back the same, also after storage as JSON', async () => {
    await fc.assert(
      fc.property(definitionTexts('wild'), (text) => {
        const stored = JSON.stringify(parseTask('t', text));
        expect(JSON.stringify(parseTask('t', printTask(JSON.parse(stored))))).toBe(stored);
      }),
      seeded,
    );
  });
});

describe('childDefinitions', () => {
  it('names a child after its label or app, and makes none for $END and $FAIL', () => {
    const text = `in: pull --cron='* 1' --who="O'Neil Jr" 1->$FAIL 2->$END 3->warn && zip --a=''`;
    expect(childDefinitions('etl', parseTask('etl', text))).toEqual([
      { name: 'etl-in', label: 'in', dsl: `in:pull --cron='* 1' --who="O'Neil Jr"` },
      { name: 'etl-warn', label: 'warn', dsl: 'warn' },
      { name: 'etl-zip', label: 'zip', dsl: "zip --a=''" },
    ]);
  });

  it('gives a simple task no children', () => {
    expect(childDefinitions('t', parseTask('t', 'in: pull'))).toEqual([]);
  });

  it('hands any value on unchanged', async () => {
    await fc.assert(
      fc.property(awkwardText, (value) => {
        const parent = parseTask('t', `<run --v=${quote(value)} --next=1>`);
        const [{ name, dsl }] = childDefinitions('t', parent);
        expect(parseTask(name, dsl).apps[0].args).toEqual({ v: value, next: '1' });
      }),
      { ...seeded, numRuns: 3000 },
    );
  });
});
