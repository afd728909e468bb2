import * as fc from 'fast-check';
import { parseArguments, parseProperties } from './launch-strings.js';

const seeded = { seed: 2027, numRuns: 1000 };

describe('the properties string', () => {
  it.each([
    ['app.a.x=1, deployer.a.memory = 2g', { 'app.a.x': '1', 'deployer.a.memory': '2g' }],
    ['app.a.list=x,y,,z,--version.a=2,', { 'app.a.list': 'x,y,,z', 'version.a': '2' }],
    ['app.a.map=k=1,apple=2', { 'app.a.map': 'k=1,apple=2' }],
    ['app.a.x="a,b",app.a.x=last', { 'app.a.x': 'last' }],
    [' , ', {}],
  ])('reads %s', (text, properties) => expect(parseProperties(text)).toEqual(properties));

  it('refuses a property without a value', () => {
    expect(() => parseProperties('app.a.x')).toThrow('"app.a.x" has no value');
  });

  it("gives back the map that SCDF's client joined", async () => {
    const key = fc.stringMatching(/^(app|deployer)\.[a-z]{1,3}\.[a-z]{1,3}$/);
    const value = fc.stringMatching(/^[xy"'=][xy"'=, ]{0,8}[xy"'=]$/);
    await fc.assert(
      fc.property(fc.dictionary(key, value, { noNullPrototype: true }), (map) => {
        expect(
          parseProperties(
            Object.entries(map)
              .map((pair) => pair.join('='))
              .join(),
          ),
        ).toEqual(map);
      }),
      seeded,
    );
  });
});

describe('the arguments string', () => {
  it.each([
    ['  --a=1   --b=2 ', ['--a=1', '--b=2']],
    ['--a=x  y --b=2', ['--a=x  y', '--b=2']],
    ['--a=1 --b="x k=v -z" c=3', ['--a=1', '--b="x k=v -z"', 'c=3']],
    ['--a=1 --b="x" --c=2', ['--a=1', '--b="x"', '--c=2']],
    ['--a=1 --flag -v', ['--a=1', '--flag', '-v']],
    ['a "b c" d', ['a', '"b c"', 'd']],
    ['--a="open --b=2', ['--a="open', '--b=2']],
  ])('reads %s', (text, args) => expect(parseArguments(text)).toEqual(args));

  it('never drops or changes anything but the spaces between arguments', async () => {
    await fc.assert(
      fc.property(fc.stringMatching(/^[ab="' -]{0,30}$/), (text) => {
        const args = parseArguments(text);
        expect(args.join('').replaceAll(' ', '')).toBe(text.replaceAll(' ', ''));
        expect(args.filter((argument) => !text.includes(argument))).toEqual([]);
      }),
      seeded,
    );
  });
});
