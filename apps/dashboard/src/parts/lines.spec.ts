import { edited, launchInputs, parsePairs } from './lines.js';

it('reads pairs as they are pasted, and names a line that is none', () => {
  expect(parsePairs('\ufeffa = 1\r\n\r\nb=x=y, z\n')).toEqual({ a: '1', b: 'x=y, z' });
  expect(() => parsePairs('a=1\noops')).toThrow('"oops"');
});

it('keeps what lines cannot express, unless it was edited', () => {
  const known = { args: ['a', '', 'b'], properties: { sql: 'SELECT\n1' } };
  expect(launchInputs({ args: 'a\r\n\r\nb', properties: 'sql=SELECT\r\n1' }, known)).toEqual(known);
  expect(launchInputs({ args: 'c' }, known)).toEqual({ args: ['c'], properties: {} });
});

it('never saves a mask in place of a secret', () => {
  expect(edited('a=1\r\npassword=******', 'a=1\npassword=******')).toBeUndefined();
  expect(() => edited('a=2\npassword=******', 'a=1\npassword=******')).toThrow('hidden value');
  expect(edited('password=new', 'password=******')).toBe('password=new');
});
